// The planner writes for the command line. The page has controls in place of flags.
import { isInputName, rows } from "./inputs";

function withLabels(text: string): string {
  return text
    .replace(/; tokwatt catalog \w+ lists them all| \(tokwatt catalog lists them\)|(?<=--[a-z]+) ID\b/g, "")
    .replace(/\bPass another\b/g, "Choose another")
    .replace(/\bGive (--[a-z-]+) (?=\d)/g, "Set $1 to ")
    .replace(/Set it with --set gpu\.(\w+)=VALUE\.?/g, "Fill in the GPU's $1 under Specs.")
    .replace(/Set it with --set (\S+)=VALUE\.?/g, "Fill in $1 under Specs.")
    .replace(/(?:with |pass )?--set (\S+?=\S*?)(?=[.,]?(?:\s|$))/g, "with $1 under Specs")
    .replace(/--([a-z-]+) any\b/g, (flag, dashed: string) => {
      const name = `any_${dashed.replaceAll("-", "_")}`;
      return isInputName(name) ? `“${rows[name].label}” under “Also search”` : flag;
    })
    .replace(
      /--(kv|weights) (\w+\d)/g,
      (_, name, format) => `${format.toUpperCase()} for the ${name === "kv" ? "cache" : name}`,
    )
    .replace(/\b([Pp])ass (?=--)/g, (_, first) => (first === "P" ? "Set " : "set "))
    .replace(/--([a-z][a-z0-9-]*)/g, (flag, dashed: string) => {
      const name = { nodes: "boxes", "gpus-per-node": "gpus" }[dashed] ?? dashed.replaceAll("-", "_");
      return isInputName(name) ? `“${rows[name].label.replace(", tokens", " length").replace(/,.*/, "")}”` : flag;
    });
}

/** Commands between backticks stay as they are. */
export function inPageWords(message: string): string {
  const parts = message.split(/(`[^`]+`)/);
  return parts.map((part, at) => (at % 2 ? part : withLabels(part))).join("");
}

/** An error follows "error:" in a terminal, but here it stands alone. A key or a name keeps its spelling. */
export const capitalised = (message: string) =>
  message.replace(/^(?!missing:)[a-z]+(?= )/, (word) => word.charAt(0).toUpperCase() + word.slice(1));

/** For where a button or a box takes the place of the advice. */
export const withoutAdvice = (message: string) =>
  message.replace(/\s*(Set it with --set \S+|The nearest that works: .*)$/, "");

/** Whether a message is about this field or constant. */
export const names = (message: string, name: string) => message.split(/[^\w]+/).includes(name);
