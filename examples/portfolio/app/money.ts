const options = { style: 'currency', currency: 'USD' } as const
const plain = new Intl.NumberFormat('en-US', options)
const withSign = new Intl.NumberFormat('en-US', { ...options, signDisplay: 'exceptZero' })

export const money = (amount: number | null): string => (amount === null ? '–' : plain.format(amount))

export const gain = (amount: number | null): string => (amount === null ? '–' : withSign.format(amount))
