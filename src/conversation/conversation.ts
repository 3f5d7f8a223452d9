import type { Batch, DuplexModel, InputFrame, Opening, Pass, Readout, SlotInput } from '../models/duplex.js';

export interface ConversationOptions extends Opening {
  /** Its greatest length, if known. Otherwise it takes memory for the model's whole context, and has no limit. */
  frames?: number;
}

/** One conversation, stepped a frame at a time. For many at once, use `model.createBatch`. */
export class Conversation {
  private readonly batch: Batch;

  constructor(
    private readonly model: DuplexModel,
    private readonly options: ConversationOptions = {},
  ) {
    this.batch = model.createBatch({ slots: 1, frames: options.frames });
    this.batch.start(0, options);
  }

  /** Plays the model one frame of the user's audio. */
  step(heard: InputFrame, options: Omit<SlotInput, 'heard'> & Readout = {}): Pass {
    return this.batch.step([{ ...options, heard }], options)[0] as Pass;
  }

  /** A copy that goes on independently. Given the same input, it says the same. */
  fork(): Conversation {
    const copy = new Conversation(this.model, this.options);
    copy.batch.fork(0, this.batch, 0);
    return copy;
  }

  /** Frees its memory now. Closing the model does that too. */
  close(): void {
    this.batch.close();
  }
}
