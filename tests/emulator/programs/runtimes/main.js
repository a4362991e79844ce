// A hot loop in two threads, and a child process.
const { execSync } = require("node:child_process");
const { Worker, isMainThread, parentPort } = require("node:worker_threads");

let sum = 0;
for (let i = 0; i < 3e6; i++) sum += i % 7;
if (isMainThread) {
  new Worker(__filename).on("message", (other) => console.log(`${sum} ${other} ${execSync("printf child")}`));
} else {
  parentPort.postMessage(sum);
}
