// Numbers and times as people read them.

export const number = (value) => value.toLocaleString("en-GB");

export const count = (value, noun, plural = `${noun}s`) =>
  `${number(value)} ${value === 1 ? noun : plural}`;

export const sentence = (text) =>
  text.replace(/^./, (first) => first.toUpperCase()).replace(/\.?$/, ".");

export const percent = (share) => `${Math.round(share * 100)}%`;

/** A guess is never shown as certain. */
export const chance = (share) => percent(Math.min(share, 0.99));

/** 4:05, or 1:04:05. */
export function stopwatch(seconds) {
  const whole = Math.round(seconds);
  const two = (part) => String(part).padStart(2, "0");
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}

/** 42 s, 9 min, or 1 h 5 min. */
export function duration(seconds) {
  if (seconds < 119.5) return `${Math.round(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 60) return `${minutes} min`;
  const hours = `${number(Math.floor(minutes / 60))} h`;
  return minutes % 60 ? `${hours} ${minutes % 60} min` : hours;
}

/** A bound or a goal, never rounded up to more than is so. */
export const atLeast = (share) => `${Math.floor(share * 1000 + 1e-6) / 10}%`;

/** An interval, rounded outwards. */
export const between = (low, high) =>
  `${Math.floor(low * 100 + 1e-6)}% to ${Math.ceil(high * 100 - 1e-6)}%`;
