/** Real photographs, from Debian's lomiri-wallpapers-16.04. Each is named for its photographer, and is CC BY 4.0 or CC0. */
import { join } from 'node:path';
import sharp from 'sharp';

export const PHOTOGRAPHS = [
  'aitzgorri_by_Aitzol_Berasategi.jpg',
  'friends_by_Aitzol_Berasategi.jpg',
  'sunset_by_Aitzol_Berasategi.jpg',
  'seeding_by_Clements_Engelhardt.jpg',
  'life_by_Aitzol_Berasategi.jpg',
  'Picture_1A_by_freespace.jpg',
  'picosdeeuropa_by_Aitzol_Berasategi.jpg',
  'Wine_by_Jakkub_Mede.jpg',
  'umang_by_Abhishek_Mudgal.jpg',
  'Picture_0B_by_freespace.jpg',
].map((name) => join('/usr/share/backgrounds', name));

/** A JPEG that a camera dated `taken`, as in 2025:07:14 18:30:00. */
export function photograph(index: number, taken: string, width = 1200): Promise<Buffer> {
  return sharp(PHOTOGRAPHS[index % PHOTOGRAPHS.length])
    .resize(width)
    .withExif({ IFD2: { DateTimeOriginal: taken } })
    .jpeg()
    .toBuffer();
}
