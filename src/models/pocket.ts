/** The SHA-256 of the shipped model's weights, by which it is known under any name. */
export const POCKET_IDENTITY = '2a728208fe926de4c89fccd4686f7fe3208b3cd40aff9d6ab0e845b75b9e3d86';
