import { inBatches } from '../../in-batches.ts'
import { Problem } from '../../problem.ts'
import { type End, invalidExport, type Line, readLine } from '../archive/file.ts'
import { archiveOf } from '../archive/members.ts'
import type { Transfer } from '../archive/transfers.ts'
import { type ChannelRef, keyOf, type Peers, refOf } from '../peers.ts'

/**
 * Takes some lines of an export, in order, for the channel that it is to become. That is out of everybody's reach
 * until the last line, and then this gives true. Any part may be sent again.
 */
export async function importLines(
  peers: Peers,
  channel: ChannelRef,
  lines: string[],
  isFirstPart: boolean,
): Promise<boolean> {
  const directory = peers.directory()
  const transfer = isFirstPart
    ? await begin(peers, channel, readLine(lines[0] ?? '{}'))
    : await directory.keepTransfer(channel.incarnation)
  const isOpen = transfer?.importing !== undefined && transfer.channel === keyOf(channel)
  if (await directory.has(channel)) {
    if (isOpen) await endImport(peers, transfer)
    return true
  }
  if (!isOpen) throw new Problem('not-found', 'There is no such import. One that is left for an hour ends.')
  for (const text of lines) {
    const line = readLine(text)
    if (line.export !== transfer.importing?.export) throw invalidExport('Its lines are of two exports.')
    if ('end' in line) return finish(peers, transfer, line)
    if ('object' in line)
      await archiveOf(peers, transfer.channel, line.object).importPage(transfer.channel, line)
  }
  return false
}

/** Starts the objects of an import that became a channel, and erases those of one that did not. */
export async function endImport(peers: Peers, { id, channel, objects }: Transfer): Promise<void> {
  const isWhole = await peers.directory().has(refOf(channel))
  await inBatches(objects, (object) => {
    const archive = archiveOf(peers, channel, object)
    return isWhole ? archive.startImported() : archive.abandonImport()
  })
  if (!isWhole) await peers.settings(channel).erase()
  await peers.directory().forgetTransfer(id)
}

async function begin(peers: Peers, channel: ChannelRef, header: Line): Promise<Transfer> {
  if (!('ebbcastExport' in header)) throw invalidExport('Its first line is missing.')
  const { settings, types, typesInUse, objects } = header
  const importing = { export: header.export, types, typesInUse }
  const transfer = { id: channel.incarnation, channel: keyOf(channel), objects, importing }
  await peers.directory().beginImport(transfer)
  await peers.settings(transfer.channel).write(settings, true)
  return transfer
}

async function finish(peers: Peers, transfer: Transfer, { problem }: End): Promise<true> {
  if (problem) throw invalidExport(`It ends in an error: ${Problem.from(problem).message}`)
  const { id, channel, objects } = transfer
  await inBatches(objects, async (object) => {
    if (!(await archiveOf(peers, channel, object).isImported()))
      throw invalidExport(`Some or all of "${object}" is missing.`)
  })
  await peers.directory().finishImport(id)
  await endImport(peers, transfer)
  return true
}
