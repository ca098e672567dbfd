// Denoise float32 samples from stdin to stdout, as docs/protocol.md describes.
//
//     npm install --prefix clients/node
//     node clients/node/denoise.js ipc:///run/rtsnn/denoiser.sock 1000 < noisy.f32 > clean.f32
//
// Every sample comes out once, even if the daemon is restarted on the way.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { decode, encode } from "@msgpack/msgpack";
import { Dealer } from "zeromq";

const CHUNK_BYTES = 4 * 256;
const CHECKPOINT_EVERY = 32;
const TIMEOUT_MS = 1000;
const ATTEMPTS = 30;

class Lost extends Error {}

class Stream {
  log = []; // the steps since the checkpoint in `opening`
  seq = 0;
  id = 0;
  socket = null;

  constructor(endpoint, settings) {
    this.endpoint = endpoint;
    this.opening = { op: "open", stream: randomUUID(), settings };
  }

  async process(data) {
    const step = {
      op: "chunk",
      stream: this.opening.stream,
      seq: this.seq,
      samples: { dtype: "float32", shape: [data.length / 4], data },
      checkpoint: this.log.length + 1 >= CHECKPOINT_EVERY,
    };
    const result = await this.deliver(step);
    this.seq += 1;
    this.log.push(step);
    if (result.checkpoint) {
      this.opening.checkpoint = result.checkpoint;
      this.log = [];
    }
    return result.samples.data;
  }

  async deliver(step) {
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      try {
        if (!this.socket) await this.connect();
        return await this.ask(step);
      } catch (error) {
        if (!(error instanceof Lost || error.code === "EAGAIN")) throw error;
        this.socket.close();
        this.socket = null;
      }
    }
    throw new Error(`no answer from ${this.endpoint}`);
  }

  async connect() {
    this.socket = new Dealer({ linger: 0, receiveTimeout: TIMEOUT_MS });
    this.socket.connect(this.endpoint);
    for (const request of [{ op: "hello", version: 1 }, this.opening, ...this.log]) {
      await this.ask(request); // these results have been delivered already
    }
  }

  async ask(request) {
    await this.socket.send(encode({ ...request, id: ++this.id }));
    for (;;) {
      const reply = decode((await this.socket.receive())[0]);
      if (reply.op === "refused") throw new Error(reply.message);
      if (reply.op === "resync") throw new Lost();
      if (reply.id === this.id) return reply;
    }
  }
}

const stream = new Stream(process.argv[2], { sample_rate: Number(process.argv[3]) });
let unread = Buffer.alloc(0);
for await (const data of process.stdin) {
  unread = Buffer.concat([unread, data]);
  while (unread.length >= 4) {
    const size = Math.min(CHUNK_BYTES, unread.length - (unread.length % 4)); // a read may end mid-sample
    if (!process.stdout.write(await stream.process(unread.subarray(0, size)))) await once(process.stdout, "drain");
    unread = unread.subarray(size);
  }
}
stream.socket?.close();
