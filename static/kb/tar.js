// Wrap files in a tar without reading them, so that a folder of any size is one request.

const BLOCK = 512;
const encoder = new TextEncoder();

function header(size, kind) {
  const bytes = new Uint8Array(BLOCK);
  const put = (text, offset) => bytes.set(encoder.encode(text), offset);
  put("file", 0);
  put(size.toString(8).padStart(11, "0"), 124);
  put(" ".repeat(8), 148);
  put(kind, 156);
  put("ustar  ", 257);
  const checksum = bytes.reduce((sum, byte) => sum + byte, 0);
  put(`${checksum.toString(8).padStart(6, "0")}\0`, 148);
  return bytes;
}

const record = (kind, content, size) => [header(size, kind), content, new Uint8Array(-size & (BLOCK - 1))];

/** A Blob of the files in a Map from path to File. */
export function tar(files) {
  const parts = [...files].flatMap(([path, file]) => {
    const name = encoder.encode(`${path}\0`); // An "L" record names the next, at any length.
    return [...record("L", name, name.length), ...record("0", file, file.size)];
  });
  return new Blob([...parts, new Uint8Array(2 * BLOCK)]);
}
