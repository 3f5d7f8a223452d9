import { InputError } from '../errors.js';
import { builtInStimuli, type Stimuli } from './stimuli.js';

/** The stimuli in a file, the ones given, or by default the built-in ones. */
export async function loadStimuli(given?: string | Stimuli): Promise<Stimuli> {
  if (typeof given === 'string') throw new InputError(`Cannot read stimuli from ${given}.`);
  return given ?? builtInStimuli();
}
