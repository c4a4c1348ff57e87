import mediaInfoFactory from 'mediainfo.js';
import type { Facts } from '../extract.ts';
import { host } from '../sandbox/host.ts';
import { cameraOf, known, placeOf, sizeOf, timeOf } from './facts.ts';

const mediaInfo = await mediaInfoFactory();

function placeIn(written = ''): Facts['location'] {
  const [, latitude, south, longitude, west] = /^([\d.]+)°(?:N|(S)) ([\d.]+)°(?:E|(W))/.exec(written) ?? [];
  return placeOf(Number(latitude) * (south ? -1 : 1), Number(longitude) * (west ? -1 : 1));
}

/** From a video's index, wherever in the file that is. */
export async function videoFacts(size: number): Promise<Facts> {
  const { media } = await mediaInfo.analyzeData(size, (length, start) => host.bytes(start, length));
  const general = media?.track.find((track) => track['@type'] === 'General');
  const video = media?.track.find((track) => track['@type'] === 'Video');
  const fields: Record<string, unknown> = { ...general, ...general?.extra };
  const field = (...names: string[]): string | undefined =>
    names.map((name) => fields[name]).find((value) => typeof value === 'string');
  return known({
    // A phone's key has its own clock. The header has only UTC, and the time of the last conversion.
    taken_at: ['Recorded_Date', 'Mastered_Date', 'Encoded_Date'].map((name) => timeOf(field(name))).find(Boolean),
    ...sizeOf(video?.Width, video?.Height, Math.abs(Math.round(Number(video?.Rotation ?? 0))) % 180 === 90),
    duration: general?.Duration && general.Duration > 0 ? general.Duration : undefined,
    camera: cameraOf(
      field('Encoded_Hardware_CompanyName', 'com_android_manufacturer', 'Make'),
      field('Encoded_Hardware_Name', 'Encoded_Hardware_Model', 'com_android_model', 'Model'),
    ),
    location: placeIn(field('Recorded_Location')),
  });
}
