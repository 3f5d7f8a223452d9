export type AnalysisResult = unknown;
