import { homedir } from "node:os";
import { resolve } from "node:path";
import { z } from "zod";
import { isRecord, setMember } from "../values.ts";
import type { Path, Problem } from "./problems.ts";
import { readText } from "./text-file.ts";

/** A value with the text it was written as, since YAML alone reads `1.10` as 1.1. */
export class Written {
  readonly value: unknown;
  readonly text: string;

  constructor(value: unknown, text: string) {
    this.value = value;
    this.text = text;
  }
}

type Form = z.core.JSONSchema.JSONSchema;

const TRUTHS = new Map([
  ...["true", "yes", "on"].map((word) => [word, true] as const),
  ...["false", "no", "off"].map((word) => [word, false] as const),
]);
const REFERENCE = /\$(\$?)\{(?:file:([^}]+)|([A-Za-z_]\w*)(?::-([^}]*))?)\}/g;

/** What a person may write for these settings, as JSON Schema. */
export function jsonSchemaOf(schema: z.ZodType): Form {
  return z.toJSONSchema(schema, { io: "input", unrepresentable: "any", target: "draft-7" });
}

/** Makes `publicUrl`, `public_url` and `PUBLIC-URL` alike. */
export function fold(name: string): string {
  return name.toLowerCase().replace(/[-_]/g, "");
}

function allows(forms: readonly Form[], ...types: string[]): boolean {
  return forms.some((form) => [form.type].flat().some((type) => types.includes(String(type))));
}

/**
 * Reads what a person wrote in the light of what each setting takes: `1.10` is text where text is wanted,
 * `yes` is true only where a switch is. It judges nothing; what it cannot fit is left for the schema.
 */
export class Interpreter {
  readonly problems: Problem[] = [];
  private readonly root: Form;
  private readonly folder: string;

  constructor(schema: z.ZodType, folder: string) {
    this.root = jsonSchemaOf(schema);
    this.folder = folder;
  }

  read(written: unknown): unknown {
    return this.value(written ?? {}, [this.root], []);
  }

  private alternatives(form: unknown): Form[] {
    if (!isRecord(form)) return [];
    const { $ref, anyOf = [], oneOf = [], allOf = [] } = form as Form;
    const name = $ref?.split("/")[2];
    const target = $ref && (name ? (this.root.definitions as Record<string, Form>)[name] : this.root);
    return [form, ...[target, ...anyOf, ...oneOf, ...allOf].flatMap((inner) => this.alternatives(inner))];
  }

  private value(written: unknown, declared: readonly unknown[], path: Path): unknown {
    const forms = declared.flatMap((form) => this.alternatives(form));
    const items = forms.flatMap((form) => form.items ?? []);
    if (Array.isArray(written)) return written.map((item, at) => this.value(item, items, [...path, at]));
    if (written instanceof Written) {
      const wantsList = allows(forms, "array") && !allows(forms, "string", "number", "integer", "boolean");
      return wantsList ? [this.value(written, items, path)] : this.scalar(written, forms, path);
    }
    if (isRecord(written)) return this.section(written, forms, path);
    return allows(forms, "object") && !allows(forms, "null") ? {} : written;
  }

  private section(written: Record<string, unknown>, forms: readonly Form[], path: Path): unknown {
    const names = forms.flatMap((form) => Object.keys(form.properties ?? {}));
    const section: Record<string, unknown> = {};
    for (const [key, value] of Object.entries(written)) {
      const name = names.includes(key) ? key : names.find((known) => fold(known) === fold(key));
      // A setting left blank is a setting not made.
      if (name && value === null && !forms.some((form) => form.required?.includes(name))) continue;
      if (name && Object.hasOwn(section, name)) {
        this.problems.push({ path: [...path, key], message: "is set twice. Remove one" });
      }
      const declared = forms.map((form) => (name ? form.properties?.[name] : form.additionalProperties));
      setMember(section, name ?? key, this.value(value, declared, [...path, name ?? key]));
    }
    return section;
  }

  private scalar(written: Written, forms: readonly Form[], path: Path): unknown {
    // Free-form values, such as a JSON Schema, are taken exactly as YAML reads them.
    if (!forms.some((form) => form.type)) return written.value;
    const text = this.expand(written.text, path);
    const choice = forms
      .flatMap((form) => form.enum ?? form.const ?? [])
      .find((known) => typeof known === "string" && fold(known) === fold(text));
    if (choice !== undefined) return choice;
    if (typeof written.value === "number" && allows(forms, "number", "integer")) return written.value;
    const truth = allows(forms, "boolean") ? TRUTHS.get(text.toLowerCase()) : undefined;
    if (truth !== undefined) return truth;
    if (allows(forms, "number", "integer") && !allows(forms, "string") && /^-?\d+(\.\d+)?$/.test(text)) {
      return Number(text);
    }
    const isPath = text !== "" && !text.includes("://") && forms.some((form) => form["x-path"]);
    return isPath ? this.resolve(text) : text;
  }

  private resolve(path: string): string {
    return resolve(
      this.folder,
      path.replace(/^~(?=\/|$)/, () => homedir()),
    );
  }

  /** Fills in `${NAME}`, `${NAME:-default}` and `${file:path}`. `$${NAME}` stands for the text itself. */
  private expand(text: string, path: Path): string {
    return text.replace(REFERENCE, (whole, escaped, file, variable, fallback) => {
      if (escaped) return whole.slice(1);
      try {
        const value = (file ? readText(this.resolve(file)).trim() : process.env[variable]) || fallback;
        if (value !== undefined) return value;
        const source = file
          ? `the file ${file}, which is empty`
          : `the environment variable ${variable}, which is not set`;
        this.problems.push({ path, message: `needs ${source}` });
      } catch (error) {
        this.problems.push({ path, message: (error as Error).message });
      }
      return whole;
    });
  }
}
