export * as sdk from 'ebbcast/client'
export { indexedDbStorage } from 'ebbcast/indexed-db'
