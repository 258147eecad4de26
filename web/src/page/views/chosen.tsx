// The one deployment of a recommendation that is being looked at.
import { Card, Figure, Notice } from "../../ui/layout";
import { exact, figure, percent } from "../../ui/numbers";
import type { Option, Recommendation } from "../answers";
import { type Inputs, isSearched, levers, noHardware, rateUnit } from "../inputs";
import { inPageWords } from "../messages";
import { useSession } from "../session";
import { EvidenceLine } from "./evidence";
import { hardwareOf, kilowatts, lacksHost, serversOf, settingsOf, tailOf } from "./options";

const limits = { ttft: "first token", tpot: "time per token", e2e: "end to end", throughput: "throughput" };

/** The planner warns of these for its picks. The page says them of whichever deployment is chosen. */
export const saidOfChosen = [
  "within_model_error",
  "outside_calibration",
  "lower_precision",
  "no_evidence",
  "facility_gpus_only",
];

interface Props {
  option: Option;
  answer: Recommendation;
  asked: Inputs;
}

function Cautions({ option, answer, asked }: Props) {
  const rate = answer.workload.rate ?? 0;
  const carried = (option.max_rate_band?.low ?? Infinity) / (1 - answer.targets.headroom);
  const cautions = [
    carried < rate && [
      "It may fall short.",
      `If the prediction is too optimistic, it may meet your targets only up to ${figure(carried)} of your ${exact(rate)} ${rateUnit(asked)}, even with no headroom. One past prediction in ten was that far off. Measure it before you commit.`,
    ],
    option.lower_precision && [
      "Its precision is below the checkpoint's.",
      "That may change the model's answers, so test their quality.",
    ],
    lacksHost(option) && [
      "Its facility power counts the GPUs alone.",
      "The catalog does not know what the rest of its nodes draw. Enter that under “Host power”.",
    ],
    ...option.handicaps.map((handicap) => ["It may be better than this.", inPageWords(handicap)]),
  ].filter((caution) => caution !== false);
  if (cautions.length === 0) return null;
  return (
    <Notice>
      {cautions.map(([lead, rest]) => (
        <p>
          <b>{lead}</b> {rest}
        </p>
      ))}
    </Notice>
  );
}

/** The rate stays the whole fleet's, and a lever that was not searched stays as it was, so the question does too. */
function planOf({ option, asked }: Props): Inputs {
  const unsearched = levers.filter((lever) => lever !== "serving").filter((lever) => !isSearched(asked, lever));
  return {
    ...noHardware,
    ...option.plan,
    ...Object.fromEntries(unsearched.map((lever) => [lever, asked[lever]])),
    ...(isSearched(asked, "engine") && { engine_version: undefined }),
    concurrency: undefined,
    rate: asked.rate,
    replicas: option.replicas,
  };
}

export function Chosen(props: Props) {
  const { go } = useSession();
  const { option, answer, asked } = props;
  const { ttft_ms, tpot_ms, max_rate_band: band, peak_facility_w } = option;
  const tail = tailOf(answer);
  return (
    <Card
      title={hardwareOf(option)}
      note={`${serversOf(option)} · ${settingsOf(option)}. Its rate is limited by ${limits[option.limited_by]}.`}
    >
      <dl class="figures">
        <Figure
          label="Highest rate"
          text={figure(option.max_rate)}
          unit={rateUnit(asked)}
          note={`after ${percent(answer.targets.headroom)} headroom${band ? `\nlikely ${figure(band.low)} to ${figure(band.high)}` : ""}`}
          result="max_rate"
          value={option.max_rate}
        />
        <Figure
          label={lacksHost(option) ? "Facility power, at least" : "Facility power"}
          text={figure(kilowatts(option.facility_w))}
          unit="kW"
          note={
            peak_facility_w === null
              ? undefined
              : `GPUs ${figure(kilowatts(option.power_w))} kW\npeak ${figure(kilowatts(peak_facility_w))} kW`
          }
          result="facility_w"
          value={option.facility_w}
        />
        <Figure label="GPU energy" text={figure(option.j_per_token)} unit="J/token" />
        <Figure
          label="Cost"
          text={figure(option.cost_per_hour)}
          unit="an hour"
          note={
            option.cost_per_hour === null
              ? "enter its price below"
              : `${figure(option.cost_per_million_tokens)} per million tokens`
          }
          result="cost_per_hour"
          value={option.cost_per_hour}
        />
        <Figure label={`First token, ${tail}`} text={figure(ttft_ms.tail)} unit="ms" />
        <Figure label={`Per token, ${tail}`} text={figure(tpot_ms.tail)} unit="ms" />
      </dl>
      <Cautions {...props} />
      <EvidenceLine evidence={option.evidence} />
      <p class="note">
        Predicted, at your rate.{" "}
        {option.outside_calibration.length > 0 &&
          `No measurement behind it has ${option.outside_calibration.join(", or ")}. `}
        <button class="link" onClick={() => go(planOf(props), "plan")}>
          {option.pools ? "Open its plan" : "Open one server's plan"}
        </button>
      </p>
    </Card>
  );
}
