export const PROMETHEUS_TYPE = 'text/plain; version=0.0.4; charset=utf-8'

export type Labels = Record<string, string>

/** Prometheus's text format, which wants all of a metric's samples together. */
export class Exposition {
  readonly #families = new Map<string, string[]>()

  /** A name that ends in `_total` is a counter, and any other a gauge. With no value there is no sample. */
  add(name: string, help: string, labels: Labels, value: number | undefined): void {
    if (value === undefined) return
    const lines = this.#families.get(name) ?? [
      `# HELP ${name} ${escaped(help)}`,
      `# TYPE ${name} ${name.endsWith('_total') ? 'counter' : 'gauge'}`,
    ]
    const pairs = Object.entries(labels).map(
      ([label, text]) => `${label}="${escaped(text).replaceAll('"', '\\"')}"`,
    )
    lines.push(
      `${name}{${pairs}} ${String(value)
        .replace(/^Infinity/, '+Inf')
        .replace('Infinity', 'Inf')}`,
    )
    this.#families.set(name, lines)
  }

  toString(): string {
    return [...this.#families.values()].map((lines) => `${lines.join('\n')}\n`).join('')
  }
}

function escaped(text: string): string {
  return text.replaceAll('\\', '\\\\').replaceAll('\n', '\\n')
}
