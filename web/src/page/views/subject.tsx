// What an answer is about, in words. It takes the inputs that were answered, which may be behind those on screen.
import { exact, figure } from "../../ui/numbers";
import type { Workload } from "../answers";
import { type Catalog, engineName, nameOf } from "../catalog";
import { configName, converses, type Inputs, isSearched, type Lever, rateUnit, usesConfig } from "../inputs";

export function modelName(catalog: Catalog, asked: Inputs, id: string): string {
  if (usesConfig(asked)) return `The model in ${configName(asked)}`;
  return asked.model?.includes("=") ? "Your model" : nameOf(catalog.entries.models, id);
}

function loadText(asked: Inputs, { rate, concurrency }: Workload): string {
  if (rate !== null) return `${exact(rate)} ${rateUnit(asked)}`;
  return `${figure(concurrency)} ${converses(asked) ? "conversation" : "request"}${concurrency === 1 ? "" : "s"} at once`;
}

export function Subject(props: {
  catalog: Catalog;
  asked: Inputs;
  searches?: boolean;
  answer: { model: { id: string }; workload: Workload };
}) {
  const { asked, answer } = props;
  const { new_input_len, output_len, turns } = answer.workload;
  const lever = (name: Lever, given: string | number | undefined, any: string) =>
    props.searches && isSearched(asked, name) ? any : given;
  const facts = [
    `prompts of ${figure(new_input_len)} tokens`,
    `answers of ${figure(output_len)}`,
    turns > 1 && `${figure(turns)} turns`,
    lever("engine", engineName(asked.engine), "any engine"),
    lever("weights", asked.weights && `${asked.weights.toUpperCase()} weights`, "any weights"),
    lever("kv", asked.kv && `${asked.kv.toUpperCase()} cache`, "any cache"),
    lever("mtp", asked.mtp && `MTP ${asked.mtp}`, "any MTP"),
    lever("serving", undefined, "one pool or two"),
    lever("power_limit", asked.power_limit && `at most ${exact(asked.power_limit)} W a GPU`, "any power limit"),
  ];
  return (
    <header class="subject">
      <h2>
        {modelName(props.catalog, asked, answer.model.id)} at {loadText(asked, answer.workload)}
        {props.searches && asked.power_budget !== undefined && `, within ${exact(asked.power_budget / 1000)} kW`}
      </h2>
      <p class="note">{facts.filter(Boolean).join(" · ")}</p>
    </header>
  );
}
