// Colours standard input with the grammar named, as VS Code would: writes [text, scope] for each token.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");

await oniguruma.loadWASM(readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
const registry = new textmate.Registry({
  onigLib: Promise.resolve(oniguruma),
  loadGrammar: async () => JSON.parse(readFileSync(process.argv[2], "utf8")),
});
const grammar = await registry.loadGrammar("source.treec");
const tokens = [];
let state = textmate.INITIAL;
for (const line of readFileSync(0, "utf8").split("\n")) {
  const result = grammar.tokenizeLine(line, state);
  state = result.ruleStack;
  for (const { startIndex, endIndex, scopes } of result.tokens) {
    tokens.push([line.slice(startIndex, endIndex), scopes[1] ?? null]);
  }
}
console.log(JSON.stringify(tokens));
