const on = (owner, names) => names.split(' ').map((name) => `${owner}.${name}`)

/** What V8 has and Hermes 0.12 has not, less legacy and shared-memory features. Later ones lack fewer. */
export const NOT_IN_HERMES = [
  ...on('globalThis', 'AggregateError FinalizationRegistry Intl Iterator WeakRef WebAssembly'),
  ...on('Array.prototype', 'at toReversed toSorted toSpliced with'),
  ...on('Uint8Array.prototype.__proto__', 'at toReversed toSorted with'),
  ...on('String.prototype', 'at isWellFormed toWellFormed'),
  ...on(
    'Set.prototype',
    'difference intersection isDisjointFrom isSubsetOf isSupersetOf symmetricDifference union',
  ),
  ...on('Iterator.prototype', 'drop every filter find flatMap forEach map reduce some take toArray'),
  ...on('Promise', 'allSettled any try withResolvers'),
  ...on('ArrayBuffer.prototype', 'resize transfer'),
  'Array.fromAsync',
  'Map.groupBy',
  'Object.groupBy',
]
