export class Regexes {
  test(_text: string, _pattern: string, _flags = ''): boolean {
    return false
  }
  replace(text: string, _pattern: string, _replacement: string, _flags = ''): string {
    return text
  }
}
export function checkRegex(_pattern: string, _flags = ''): void {}
