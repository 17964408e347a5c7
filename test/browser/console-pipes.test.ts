import { once } from 'node:events'
import { createServer } from 'node:http'
import { afterAll, beforeAll, expect, it } from 'vitest'
import { mergeOf, rss, stories } from '../support/feeds.ts'
import { button, cellsOf, deployment, MARKUP, until } from './console-support.ts'

const { createChannel } = deployment()

const SLOW_MS = 400
const FEEDS = {
  '/weather': stories('Rain in Oslo', 'Sun in Accra', 'More rain'),
  '/slow': stories('Late news'),
  '/marked': [
    {
      guid: '1',
      title: `<![CDATA[${MARKUP.replaceAll('<', '&lt;')}]]>`,
      description: `<![CDATA[${MARKUP}]]>`,
    },
  ],
}
const feeds = createServer(({ url }, response) => {
  setTimeout(() => response.end(rss(FEEDS[url] ?? [])), url === '/slow' ? SLOW_MS : 0)
})
const feed = (name) => `http://127.0.0.1:${feeds.address().port}/${name}`
beforeAll(() => once(feeds.listen(0, '127.0.0.1'), 'listening'))
afterAll(() => feeds.close().closeAllConnections())

const node = (page, id) => page.locator(`.react-flow__node[data-id="${id}"]`)
const offered = (page, type) => button(page.getByRole('complementary', { name: 'Operators' }), type)
const setting = (page, name) =>
  page.getByRole('complementary', { name: 'Settings' }).getByLabel(name, { exact: true })
const items = (page) => cellsOf(page.getByRole('table', { name: 'Items' }))
const expectTitles = (page, titles) =>
  until(async () => expect((await items(page)).map(([title]) => title)).toEqual(titles))

async function saveAs(page, name) {
  await page.keyboard.press('Control+s')
  await page.getByRole('textbox', { name: 'Name' }).fill(name)
  await page.keyboard.press('Enter')
  await page.getByRole('heading', { name: `Pipes / ${name}` }).waitFor()
}

it('a pipe is dragged together, previewed at each operator, mended where it is wrong, and saved', async () => {
  const channel = await createChannel()
  const page = await channel.visit('pipes')
  await page.getByRole('link', { name: 'New pipe' }).click()
  const canvas = page.locator('.react-flow__pane')
  await offered(page, 'fetch').dragTo(canvas, { targetPosition: { x: 150, y: 120 } })
  await setting(page, 'url').fill(feed('weather'))
  await offered(page, 'filter').dragTo(canvas, { targetPosition: { x: 450, y: 200 } })
  await node(page, 'fetch1').locator('.source').dragTo(node(page, 'filter1').locator('.target'), { steps: 4 })
  await page.locator('.react-flow__edge').waitFor()

  await node(page, 'fetch1').click()
  await button(page, 'Preview fetch1').click()
  await expectTitles(page, ['Rain in Oslo', 'Sun in Accra', 'More rain'])

  await node(page, 'filter1').click()
  await setting(page, 'where').fill('title ILIKE')
  await page.keyboard.press('Control+Enter')
  expect(await page.getByRole('alert').textContent()).toContain('Operator "filter1"')
  await node(page, 'filter1').locator('.at-fault').waitFor()
  await setting(page, 'where').fill("title ILIKE '%rain%'")
  await button(page, 'Preview filter1').click()
  await expectTitles(page, ['Rain in Oslo', 'More rain'])
  expect((await channel.ok('GET', '/pipes')).pipes).toEqual([])

  await saveAs(page, 'rain')
  expect(await channel.ok('GET', '/pipes/rain')).toEqual({
    name: 'rain',
    operators: {
      fetch1: { type: 'fetch', url: feed('weather') },
      filter1: { type: 'filter', input: 'fetch1', where: "title ILIKE '%rain%'" },
    },
    output: 'filter1',
  })
})

it('a pipe is changed by keyboard alone, and unsaved work can be undone and outlasts a reload', async () => {
  const channel = await createChannel()
  await channel.ok('PUT', '/pipes/news', mergeOf(feed('weather'), feed('marked')))
  const page = await channel.visit('pipes/news')
  await offered(page, 'cut').press('Enter')
  await setting(page, 'count').pressSequentially('2')
  await setting(page, 'id').fill('top')
  await page.keyboard.press('Enter')

  await node(page, 'feed0').press('Enter')
  await page.keyboard.press('Delete', { delay: 50 })
  await node(page, 'feed0').waitFor({ state: 'detached' })
  await page.keyboard.press('Control+z')
  await node(page, 'feed0').waitFor()
  await page.reload()
  await page.getByText('Unsaved').waitFor()
  await page.keyboard.press('Control+s')
  await page.getByText('Saved', { exact: true }).waitFor()
  expect(await channel.ok('GET', '/pipes/news')).toMatchObject({
    operators: { all: { inputs: ['feed0', 'feed1'] }, top: { type: 'cut', input: 'all', count: 2 } },
    output: 'top',
  })

  await button(page, 'Delete the pipe').press('Enter')
  await button(page, 'Delete').press('Enter')
  await page.getByText('No pipes yet').waitFor()
})

it('a feed’s title and summary that contain markup show as text', async () => {
  const channel = await createChannel()
  await channel.ok('PUT', '/pipes/marked', { ...mergeOf(feed('marked')), title: MARKUP })
  const page = await channel.visit('pipes')
  await page.getByRole('cell', { name: MARKUP }).waitFor()
  await page.getByRole('link', { name: 'marked' }).click()
  await button(page, 'Preview all').click()
  await expectTitles(page, [MARKUP])
  expect((await items(page))[0].filter((cell) => cell.startsWith('<b>Bold</b> <img'))).toHaveLength(2)
  expect(await page.getByRole('region', { name: 'Preview' }).locator('img, b').count()).toBe(0)
})

it('a Yahoo! Pipes export is imported, or refused with its reason', async () => {
  const channel = await createChannel()
  const page = await channel.visit('pipes/+new')
  const text = (value) => ({ type: 'text', value })
  const wire = (from, to) => ({ src: { moduleid: from, id: '_OUTPUT' }, tgt: { moduleid: to, id: '_INPUT' } })
  const upload = (type) => {
    const modules = [
      { id: 'sw-1', type: 'fetch', conf: { URL: text(feed('weather')) } },
      { id: 'sw-2', type, conf: { count: text('1') } },
      { id: '_OUTPUT', type: 'output' },
    ]
    const buffer = Buffer.from(
      JSON.stringify({ modules, wires: [wire('sw-1', 'sw-2'), wire('sw-2', '_OUTPUT')] }),
    )
    return page
      .locator('input[type=file]')
      .setInputFiles({ name: 'pipe.json', mimeType: 'application/json', buffer })
  }
  await upload('yql')
  expect(await page.getByRole('alert').textContent()).toContain('yql')
  await upload('truncate')
  await node(page, 'sw_2').getByText('cut').waitFor()
  await saveAs(page, 'imported')
  expect((await channel.ok('GET', '/pipes/imported/run')).items).toMatchObject([{ title: 'Rain in Oslo' }])
})

it("the canvas's controls cover no more of it than their buttons do", async () => {
  const channel = await createChannel()
  await channel.ok('PUT', '/pipes/news', mergeOf(feed('weather'), feed('slow')))
  const controls = (await channel.visit('pipes/news')).locator('.react-flow__controls')
  const first = await controls.getByRole('button').first().boundingBox()
  expect(await controls.boundingBox()).toMatchObject({ x: first.x, height: first.height })
})

it('the timeline shows lazy start holding back a fast feed, once it has timed a slow one', async () => {
  const channel = await createChannel({ scheduling: 'lazy-start' })
  await channel.ok('PUT', '/pipes/news', mergeOf(feed('weather'), feed('slow')))
  const page = await channel.visit('pipes/news')
  const startsOfNextRun = async () => {
    const answered = page.waitForResponse(/drafts\/preview/)
    await button(page, 'Preview all').click()
    const { mashlets } = (await (await answered).json()).trace
    await button(page, 'Timeline').click()
    const rows = page.getByRole('list', { name: 'Mashlets' }).getByRole('listitem')
    await rows
      .nth(1)
      .getByText(`–${mashlets[1].endMs.toLocaleString('en')} ms`)
      .waitFor()
    return rows
      .locator('.ran')
      .evaluateAll((bars) => bars.map((bar) => bar.offsetLeft / bar.parentElement.offsetWidth))
  }
  await startsOfNextRun()
  await until(async () => {
    const [fast, slow, merge] = await startsOfNextRun()
    expect(fast).toBeGreaterThan(slow + 0.25)
    expect(merge).toBeGreaterThan(fast)
  })
})
