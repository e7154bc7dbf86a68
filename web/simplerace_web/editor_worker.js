// Runs students' code for runner.js. It is not in static/, as it must be served with its own
// Content-Security-Policy. Each message is answered in JSON, on the port that came with it.

let answer;

async function load({ libraries, python, game }) {
  const { loadPyodide } = await import(`${libraries}pyodide.mjs`);
  const pyodide = await loadPyodide({ indexURL: libraries });
  pyodide.unpackArchive(python, "zip", { extractDir: "/simplerace" });
  pyodide.pyimport("sys").path.append("/simplerace");
  answer = pyodide.pyimport("simplerace._editor").answer;
  pyodide.pyimport("simplerace_games").find_game(game);
  return "{}";
}

self.onmessage = async ({ data, ports: [port] }) => {
  try {
    port.postMessage(answer ? answer(data, (early) => port.postMessage(early)) : await load(data));
  } catch (error) {
    port.postMessage(JSON.stringify({ crash: String(error).trim().split("\n").at(-1) }));
  }
};
