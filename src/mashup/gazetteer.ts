export function findPlace(
  _text: string,
): { place: string; country: string; lat: number; lon: number } | undefined {
  return undefined
}
