const tags = (item) =>
  Object.entries(item)
    .map(([tag, text]) => `<${tag}>${text}</${tag}>`)
    .join('')

/** RSS for items such as { guid, title }. */
export const rss = (items) =>
  `<rss version="2.0"><channel><title>News</title>${items.map((item) => `<item>${tags(item)}</item>`).join('')}</channel></rss>`

export const stories = (...names) => names.map((name) => ({ guid: name, title: name }))

/** A pipe that merges the feeds at these URLs. */
export function mergeOf(...urls) {
  const fetches = urls.map((url, i) => [`feed${i}`, { type: 'fetch', url }])
  return {
    operators: { ...Object.fromEntries(fetches), all: { type: 'merge', inputs: fetches.map(([id]) => id) } },
    output: 'all',
  }
}
