// Reads {xml, rows} on each line of standard input, and writes the decision's result for each row.
import { createInterface } from "node:readline";
import { DmnModdle } from "dmn-moddle";
import { evaluate, unaryTest } from "feelin";

async function decide({ xml, rows }) {
  const { rootElement, warnings } = await new DmnModdle().fromXML(xml);
  if (warnings.length) throw new Error(warnings[0].message);
  const table = rootElement.drgElement.find((element) => element.decisionLogic).decisionLogic;
  if (table.hitPolicy !== "FIRST") throw new Error(`hit policy ${table.hitPolicy}`);
  const variables = rootElement.drgElement.filter((element) => !element.decisionLogic).map((e) => e.variable);
  const known = new Map(); // parsing a cell takes most of the time
  const passes = (cell, value) => {
    const key = JSON.stringify([cell, value]);
    if (!known.has(key)) known.set(key, unaryTest(cell, { "?": value }).value === true);
    return known.get(key);
  };
  const results = new Map();
  const resultOf = (rule) => {
    const entries = () => table.output.map(({ name }, at) => [name, evaluate(rule.outputEntry[at].text).value]);
    if (!results.has(rule)) results.set(rule, Object.fromEntries(entries()));
    return results.get(rule);
  };
  return rows.map((row) => {
    const context = {};
    for (const { name, typeRef } of variables) {
      const temporal = typeRef.startsWith("date") && row[name] !== null;
      context[name] = temporal ? evaluate(`${typeRef}("${row[name]}")`).value : row[name];
    }
    const values = [];
    const valueAt = (at) => (values[at] ??= evaluate(table.input[at].inputExpression.text, context)).value;
    const matches = ({ text }, at) => text === "-" || passes(text, valueAt(at));
    const hit = table.rule.find((rule) => (rule.inputEntry ?? []).every(matches));
    return hit ? resultOf(hit) : null;
  });
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await decide(JSON.parse(line)).catch((error) => ({ error: error.message }))));
}
