import { defineConfig } from 'ebbcast/config'

export default defineConfig({
  channels: {
    markets: {
      streams: {
        trades: { columns: { symbol: 'text', price: 'number' } },
      },
      queries: {
        highs: 'SELECT symbol, max(price) AS high FROM trades GROUP BY symbol',
      },
    },
  },
})
