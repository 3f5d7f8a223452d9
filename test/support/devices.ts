import { afterAll } from 'vitest';
import { isSoftware } from '../../src/tensor/device.js';
import { selectDevice } from '../../src/tensor/select.js';

/** The CPU, and TEST_DEVICE unless it runs in software, which gets large products wrong. They last for the file. */
export async function realDevices() {
  const names = ['cpu', process.env.TEST_DEVICE ?? []].flat();
  const devices = await Promise.all(names.map((device) => selectDevice({ device })));
  afterAll(() => {
    for (const { arena } of devices) arena.close();
  });
  return devices.filter(({ description }) => !isSoftware(description));
}
