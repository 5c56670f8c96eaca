// Which signatures each declared type allows. A type that is not listed here can hold anything.

export interface Format {
  /** Detected types that agree with the declared one. */
  readonly signatures: readonly string[];
  /**
   * What else real senders put under the type: nothing, binary content with no known signature, or even
   * text, as when Windows calls a CSV file Excel.
   */
  readonly tolerates: "nothing" | "binary" | "text";
  /** For a zip, the beginnings of entry names that it must have. */
  readonly entries?: readonly string[];
}

const ZIP = "application/zip";
const GZIP = "application/gzip";
const COMPOUND_FILE = "application/x-cfb";
const MP3 = "audio/mpeg";

function only(...signatures: string[]): Format {
  return { signatures, tolerates: "nothing" };
}

function usually(...signatures: string[]): Format {
  return { signatures, tolerates: "binary" };
}

/** A document with a password is wrapped in a compound file. */
function officeDocument(folder: string): Format {
  return { ...only(ZIP, COMPOUND_FILE), entries: ["[content_types].xml", folder] };
}

const SELF_EVIDENT =
  /^(image\/(jpeg|gif|webp)|audio\/wav|video\/vnd\.avi|application\/(pdf|zip|gzip|x-xz|x-7z-compressed|wasm))$/;
const USUALLY_EVIDENT = /^(image\/(bmp|tiff)|application\/(x-bzip2|zstd|vnd\.rar|vnd\.sqlite3))$/;

const FORMATS: readonly (readonly [RegExp, Format])[] = [
  [/^image\/(a?png|vnd\.mozilla\.apng)$/, only("image/png")],
  // Browsers take a PNG for an icon, and many sites serve one.
  [/^image\/x-icon$/, usually("image/png", "image/bmp")],
  [/^image\/(avif|hei[cf])(-sequence)?$/, only("video/mp4")],
  // Any audio may begin with an ID3 tag, which reads as MP3.
  [/^audio\/(mpeg|aac)$/, usually(MP3)],
  [/^audio\/flac$/, only("audio/flac", MP3, "application/ogg")],
  [/^audio\/aiff$/, usually()],
  [/^((audio|video)\/(mp4|3gpp2?|quicktime|x-m4v)|application\/mp4)$/, usually("video/mp4")],
  [/^(audio|video)\/(webm|(x-)?matroska)$/, usually("video/matroska")],
  [/^(audio|video|application)\/ogg$/, only("application/ogg")],
  [/^font\/(woff2?)$/, usually("font/woff", "font/woff2")],
  [/^font\/(ttf|otf|sfnt|collection)$/, usually()],
  // Tables of extensions give this type to compressed tar files too.
  [
    /^application\/x-tar$/,
    usually("application/x-tar", GZIP, "application/x-bzip2", "application/x-xz", "application/zstd"),
  ],
  [/wordprocessingml\.(document|template)$|ms-word\..*macroenabled/, officeDocument("word/")],
  [/spreadsheetml\.(sheet|template)$|ms-excel\..*macroenabled/, officeDocument("xl/")],
  [
    /presentationml\.(presentation|slideshow|template)$|ms-powerpoint\..*macroenabled/,
    officeDocument("ppt/"),
  ],
  [
    /opendocument\.(text|spreadsheet|presentation|graphics)(-template)?$/,
    { ...only(ZIP), entries: ["meta-inf/manifest.xml"] },
  ],
  [/^application\/epub\+zip$/, { ...only(ZIP), entries: ["meta-inf/container.xml"] }],
  [/\+zip$|^application\/(java-archive|vnd\.android\.package-archive)$/, only(ZIP)],
  [/\+gzip$/, only(GZIP)],
  [
    /^application\/(msword|vnd\.ms-(excel|powerpoint))$/,
    { signatures: [COMPOUND_FILE, ZIP], tolerates: "text" },
  ],
];

export function formatOf(essence: string): Format | undefined {
  if (SELF_EVIDENT.test(essence)) return only(essence);
  if (USUALLY_EVIDENT.test(essence)) return usually(essence);
  return FORMATS.find(([types]) => types.test(essence))?.[1];
}
