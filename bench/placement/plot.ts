export interface Series {
  name: string
  points: [x: number, y: number][]
}

const [WIDTH, HEIGHT] = [720, 400]
const AREA = { left: 64, right: 550, top: 44, bottom: 348 }
/** Okabe and Ito's colours, which stay apart for colour-blind readers. */
const COLOURS = ['#000000', '#e69f00', '#56b4e9', '#009e73', '#cc79a7', '#0072b2', '#d55e00', '#999999']
const DASHES = ['', '', '', '', '2 4', '8 4', '', '4 3']

/** A line chart from 0 up to `top`, as SVG. Lines that go higher leave the chart. */
export function plot(title: string, xLabel: string, yLabel: string, series: Series[], top: number): string {
  const xs = series[0].points.map(([x]) => x)
  const right = Math.max(...xs)
  const px = (x: number): string => (AREA.left + (x / right) * (AREA.right - AREA.left)).toFixed(1)
  const py = (y: number): string => (AREA.bottom - (y / top) * (AREA.bottom - AREA.top)).toFixed(1)
  const text = (x: number | string, y: number | string, words: string, more = ''): string =>
    `<text x="${x}" y="${y}" ${more}>${words}</text>`
  const middle = 'text-anchor="middle"'
  const stroke = (i: number): string =>
    `fill="none" stroke="${COLOURS[i]}" stroke-width="2"${DASHES[i] && ` stroke-dasharray="${DASHES[i]}"`}`
  const levels = Array.from({ length: Math.round(top / 0.2) + 1 }, (_, i) => i * 0.2)

  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${HEIGHT}" font-family="sans-serif" font-size="13">`,
    `<title>${title}</title>`,
    `<rect width="${WIDTH}" height="${HEIGHT}" fill="white"/>`,
    `<clipPath id="area"><rect y="${AREA.top}" width="${WIDTH}" height="${AREA.bottom - AREA.top}"/></clipPath>`,
    text(AREA.left, 26, title, 'font-size="15" font-weight="bold"'),
    ...levels.flatMap((y) => [
      `<path d="M${AREA.left} ${py(y)}H${AREA.right}" stroke="#e2e2e2"/>`,
      text(AREA.left - 8, py(y), y.toFixed(1), 'text-anchor="end" dy="4"'),
    ]),
    ...Array.from({ length: Math.floor(right * 10) + 1 }, (_, i) =>
      text(px(i / 10), AREA.bottom + 18, String(i / 10), middle),
    ),
    text((AREA.left + AREA.right) / 2, HEIGHT - 12, xLabel, middle),
    text(-(AREA.top + AREA.bottom) / 2, 20, yLabel, `${middle} transform="rotate(-90)"`),
    ...series.flatMap(({ name, points }, i) => [
      `<polyline points="${points.map(([x, y]) => `${px(x)},${py(y)}`).join(' ')}" ${stroke(i)} clip-path="url(#area)"/>`,
      `<path d="M${AREA.right + 14} ${AREA.top + 8 + 22 * i}h28" ${stroke(i)}/>`,
      text(AREA.right + 48, AREA.top + 12 + 22 * i, name),
    ]),
    '</svg>\n',
  ].join('\n')
}
