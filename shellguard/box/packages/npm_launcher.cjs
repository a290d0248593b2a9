// Runs in the box: node launcher.cjs SECONDS PACKAGE [COMMAND ARGUMENT...]
// Each step is a process of its own, since the report believes only the process tree.
const { spawnSync } = require("child_process");
const fs = require("fs");
const path = require("path");

const MOST = 3; // entry points, and commands
const MODULES = path.resolve("../node_modules");
const CODE = /\.(?:[cm]?js|node)$/;
const [seconds, name, command, ...given] = process.argv.slice(2);
const manifest = JSON.parse(fs.readFileSync(`${MODULES}/${name}/package.json`, "utf8").replace(/^\uFEFF/, ""));
const shortName = path.basename(name);

function step(program, args, limit) {
  console.log(`$ ${[path.basename(program), ...args].join(" ")}`);
  const options = { stdio: ["ignore", "inherit", "inherit"], timeout: limit * 1000, killSignal: "SIGKILL" };
  return spawnSync(program, args, options).status;
}

function commands() {
  const { bin, directories } = manifest;
  let names = typeof bin === "string" ? [shortName] : Object.keys(bin || {});
  if (!bin && directories && directories.bin) {
    const folder = path.join(MODULES, name, directories.bin);
    names = fs.existsSync(folder) ? fs.readdirSync(folder) : [];
  }
  return names.map((each) => path.basename(each)).filter((each) => fs.existsSync(`${MODULES}/.bin/${each}`));
}

function hasCode(target) {
  if (typeof target === "string") return CODE.test(target);
  return Object.values(target || {}).some(hasCode);
}

function exported() {
  const { exports } = manifest;
  const subpaths = Object.keys(exports || {}).filter((key) => key.startsWith("."));
  if (subpaths.length === 0 || hasCode(exports["."])) return hasCode(exports) ? [name] : [];
  const plain = subpaths.filter((key) => !/\*|\/$/.test(key) && hasCode(exports[key]));
  return plain.slice(0, MOST).map((key) => name + key.slice(1));
}

function requirable(entry) {
  try {
    return require.resolve(entry);
  } catch {
    return "";
  }
}

// A package can give `require` and `import` different files.
function load(entry, isExported) {
  const file = requirable(entry);
  if (!isExported && !CODE.test(file)) return;
  const isModule = file.endsWith(".mjs") || (manifest.type === "module" && file.endsWith(".js"));
  const isRequired = CODE.test(file) && !isModule;
  const quoted = JSON.stringify(entry);
  const status = isRequired ? step("node", ["-e", `require(${quoted})`], 2 * seconds) : 1;
  const hasTwoForms = isExported && /"(?:import|require)":/.test(JSON.stringify(manifest.exports));
  if (!isRequired || hasTwoForms || status === 1) {
    step("node", ["--input-type=module", "-e", `import ${quoted}`], 2 * seconds);
  }
}

function start(each, args) {
  step(`${MODULES}/.bin/${each}`, args, Number(seconds));
}

const own = commands();
const asked = own.includes(command) ? command : command === shortName && own[0];
if (asked) {
  start(asked, given);
} else {
  // With its slash, a name that is also one of Node's own modules means the package.
  const main = require("module").builtinModules.includes(name) ? `${name}/` : name;
  for (const entry of manifest.exports ? exported() : [main]) load(entry, Boolean(manifest.exports));
  for (const each of own.slice(0, MOST)) start(each, ["--help"]);
}
