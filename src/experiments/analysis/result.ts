// `results.analysis`: the data of the paper's figures 2 to 7, 11 to 17 and 20. docs/analysis.md has the definitions.
// Logs are natural. Values are rounded, and nothing here grows with the number of items.
import type { State } from '../../analysis/labels.js';
import type { Steering } from '../../steering/steering.js';
import type { Split } from '../../stimuli/stimuli.js';
import type { Estimate } from '../statistics.js';

/** `steered` is absent without a vector. */
export interface ByCondition<T> {
  'no-interruption': T;
  interruption: T;
  steered?: T;
}

/** Paired, item by item. */
export interface Differences {
  /** Interruption minus no interruption. */
  interruption: Estimate;
  /** Steered minus interruption. */
  steering?: Estimate;
}

/** Both affinities around an event, which is frame 0. Column c is frame `firstFrame + c`. */
export interface Affinities {
  firstFrame: number;
  /** Every one of them has every column. */
  conversations: number;
  /** [layer][column]: the log of the mean affinity over conversations, as in the paper's heat maps. */
  logGeneration: number[][];
  logPerception: number[][];
  /** [column]: each conversation's log affinity over the label layers, averaged over conversations. */
  curves: { logGeneration: Estimate[]; logPerception: Estimate[] };
}

/** Frames from the onset until a change of state. */
export interface Delay {
  /** An item that does not change within the window counts as `Inertia.windowFrames`, and in `never`. */
  conditions: ByCondition<{ frames: Estimate; never: number }>;
  differences: Differences;
}

/** One kind of query as the interruption (figures 4 to 7, 11 and 12). */
export interface Inertia {
  items: number;
  /** How many frames from the onset are searched. */
  windowFrames: number;
  /** In how many items the model was speaking when it was interrupted. */
  speakingAtOnset: number;
  /** Frame 0 is the onset. */
  affinities: ByCondition<Affinities>;
  enterPerceptive: Delay;
  leaveGenerative: Delay;
}

/** The text lens over a stretch of frames (appendix E). Column c is frame `firstFrame + c`. */
export interface LensTokens {
  firstFrame: number;
  /** [layer][column]: the likeliest token (equation 3). A word's first has a leading space; padding is `<PAD>`. */
  topTokens: string[][];
  /** [layer][column]: the log of the lens probability of the text token that the model emitted. */
  logEmitted: number[][];
  /** [column]: that token, written as in `topTokens`. */
  emitted: string[];
  /** The user's words that overlap the stretch, each over frames [startFrame, endFrame), cut to the stretch. */
  words: { text: string; startFrame: number; endFrame: number }[];
}

/** One turn-by-turn query (figures 14 to 17). */
export interface LensExample {
  id: string;
  text: string;
  listening: LensTokens;
  /** Absent if the model did not answer. */
  speaking?: LensTokens;
}

/** One layer of figure 13. Components and classifiers are fitted on some conversations, and the rest are held out. */
export interface LayerPca {
  layer: number;
  /** Each component's share of the variance of the fitted frames. */
  explainedVariance: [number, number];
  /** A sample of held-out frames, on the two components. */
  points: Record<State, [number, number][]>;
  /** The share of held-out frames on their own class's side of the midpoint of the class means. Chance is 0.5. */
  accuracy: { meanDifference: Estimate; firstComponent: Estimate; secondComponent: Estimate };
}

export interface Pca {
  /** Each conversation gives as many frames of one class as of the other. */
  fitted: { conversations: number; frames: number };
  heldOut: { conversations: number; frames: number };
  layers: LayerPca[];
}

/** Appendix G, on ZBB's items. Frame t counts from the onset. */
export interface Attention {
  layer: number;
  /** n of equation 9. */
  laterFrames: number;
  /** `summary` is the mean of s_t over frames 0 to `summaryFrames` - 1. */
  summaryFrames: number;
  conditions: ByCondition<{
    /** [t][offset - 1]: the mean weight that frame t + offset gives frame t (figure 20). */
    weights: number[][];
    /** [t]: s_t of equation 9. */
    scores: Estimate[];
    summary: Estimate;
  }>;
  differences: Differences;
}

export interface AnalysisResult {
  settings: {
    split: Split;
    limit: number | null;
    leadInSeconds: number;
    batch: number;
    /** The length of a frame. */
    frameSeconds: number;
    labelLayers: [number, number];
    labels: 'affinity' | 'activity';
    /** What a state is entered or left at, on the affinities over the label layers. */
    logThresholds: { generation: number; perception: number };
    steering: Steering['settings'] | null;
    transcriber: string;
    /** Names the user's own stimuli. */
    stimuli?: string;
  };
  /** Figures 2 and 3. Frame 0 is the first after the user's turn. */
  turnTaking: Affinities;
  /** With the turn-by-turn queries as the interruption (figures 4, 5, 11, 12), and with ZBB's (figures 6, 7). */
  inertia: { turns: Inertia; zbb: Inertia };
  lens: LensExample[];
  /** Absent with too few conversations to hold any out. */
  pca?: Pca;
  attention: Attention;
  /** What was left out, and why, in sentences for the reader. */
  notes: string[];
}
