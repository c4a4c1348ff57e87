/** A video's picture. The box has no decoder, so the browser draws one frame, from the few parts of the file that it needs. */

export interface Frame {
  /** A data address. There is none where this browser cannot play the video. */
  picture?: string;
  seconds?: number;
}

const SHORTER_SIDE = 360;
const PATIENCE_MS = 8000;
const MOST_KEPT = 400;

const kept = new Map<string, Frame>();

function draw(video: HTMLVideoElement): string | undefined {
  const { videoWidth, videoHeight } = video;
  if (!videoWidth) return undefined;
  const scale = Math.min(1, SHORTER_SIDE / Math.min(videoWidth, videoHeight));
  const [width, height] = [Math.round(videoWidth * scale), Math.round(videoHeight * scale)];
  const canvas = Object.assign(document.createElement('canvas'), { width, height });
  canvas.getContext('2d')?.drawImage(video, 0, 0, width, height);
  return canvas.toDataURL('image/jpeg', 0.75);
}

export const keptFrame = (hash: string | null | undefined): Frame | undefined => kept.get(hash ?? '');

export async function frameOf(url: string, hash: string | null | undefined, signal: AbortSignal): Promise<Frame> {
  const video = Object.assign(document.createElement('video'), { muted: true, playsInline: true, preload: 'metadata' });
  let timer;
  const picture = await new Promise<string | undefined>((resolve) => {
    // The very first frame is often black.
    video.onloadedmetadata = () => (video.currentTime = Math.min(1, video.duration / 2));
    video.onseeked = () => resolve(draw(video));
    video.onerror = signal.onabort = () => resolve(undefined);
    timer = setTimeout(() => resolve(undefined), PATIENCE_MS);
    video.src = url;
  });
  const frame = { picture, seconds: Number.isFinite(video.duration) ? video.duration : undefined };
  clearTimeout(timer);
  video.removeAttribute('src');
  video.load();
  if (hash && !signal.aborted) kept.set(hash, frame);
  if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value ?? '');
  return frame;
}
