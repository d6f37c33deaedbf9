import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { findLanguage } from "../languages.ts";
import { locateEmbeddings } from "./embedding-files.ts";
import { type Entry, outlineOf } from "./entry.ts";
import { listIdentifiers, splitIdentifier } from "./words.ts";

const MOST_TOKENS = 128;
const PASSAGE_WORDS = 60;
const MOST_PASSAGES = 8;
const COMMENT = /^\s*(\/\/|\/?\*|#|--|""")/;

/** The parts of the two installed packages that are used. */
interface Runtime {
  Tensor: new (type: "int64", data: BigInt64Array, dimensions: number[]) => object;
  InferenceSession: {
    create(
      path: string,
      options: object,
    ): Promise<{ run(inputs: object): Promise<{ last_hidden_state: { data: Float32Array } }> }>;
  };
}
interface Tokenizers {
  Tokenizer: new (model: unknown, settings: unknown) => { encode(text: string): { ids: number[] } };
}

export interface Embedder {
  /** Vectors are normalised to length 1. */
  embedQuestion(text: string): Promise<Float32Array>;
  embedFile(entry: Entry, source: string): Promise<Int8Array>;
}

const toWords = (text: string): string[] => listIdentifiers(text).flatMap(splitIdentifier);

/** The model was trained on prose, so it is given the path, the declarations and the comments, as words. */
function listPassages(entry: Entry, source: string): string[] {
  const declared = new Set(outlineOf(entry).symbols.map(([, , line]) => line));
  const isTelling = (text: string, index: number) =>
    declared.size === 0 || declared.has(index + 1) || declared.has(index) || COMMENT.test(text);
  const words = toWords(source.split("\n").filter(isTelling).join("\n"));
  const count = Math.min(
    findLanguage(entry.name) ? MOST_PASSAGES : 2,
    Math.ceil(words.length / PASSAGE_WORDS),
  );
  return Array.from({ length: count }, (_, index) => {
    const start = Math.floor((index * words.length) / count);
    return `${toWords(entry.name).join(" ")}: ${words.slice(start, start + PASSAGE_WORDS).join(" ")}`;
  });
}

export async function loadEmbedder(home: string): Promise<Embedder> {
  const load = createRequire(locateEmbeddings(home, "package.json"));
  const readJson = (name: string): unknown => JSON.parse(readFileSync(locateEmbeddings(home, name), "utf8"));
  const { InferenceSession, Tensor } = load("onnxruntime-node") as Runtime;
  const { Tokenizer } = load("@huggingface/tokenizers") as Tokenizers;
  const tokenizer = new Tokenizer(readJson("tokenizer.json"), readJson("tokenizer_config.json"));
  // One thread, since this runs in the background of the user's work.
  const session = await InferenceSession.create(locateEmbeddings(home, "onnx/model_quantized.onnx"), {
    intraOpNumThreads: 1,
  });

  /** The mean of the tokens' vectors, as the model was trained. */
  async function embed(text: string): Promise<Float32Array> {
    const { ids } = tokenizer.encode(text);
    const kept = [...ids.slice(0, -1).slice(0, MOST_TOKENS - 1), ...ids.slice(-1)];
    const toTensor = (values: number[]) =>
      new Tensor("int64", BigInt64Array.from(values, BigInt), [1, kept.length]);
    const { data } = (
      await session.run({
        input_ids: toTensor(kept),
        attention_mask: toTensor(kept.map(() => 1)),
        token_type_ids: toTensor(kept.map(() => 0)),
      })
    ).last_hidden_state;
    const sum = new Float32Array(data.length / kept.length);
    for (let at = 0; at < data.length; at++) sum[at % sum.length]! += data[at]!;
    const length = Math.hypot(...sum);
    return sum.map((value) => value / length);
  }

  return {
    embedQuestion: (text) => embed(toWords(text).join(" ")),
    async embedFile(entry, source) {
      const bytes: number[] = [];
      for (const passage of listPassages(entry, source)) {
        const vector = await embed(passage);
        const scale = 127 / Math.max(...vector.map(Math.abs));
        bytes.push(...vector.map((value) => Math.round(value * scale)));
      }
      return Int8Array.from(bytes);
    },
  };
}
