
// A node is an index into the columns of data. Node 0 is the root, and each node comes after its parent.
const nodes = data.parent.length;
const total = Float64Array.from(data.self);
const children = Array.from({length: nodes}, () => []);
for (let node = nodes - 1; node > 0; node--) {
  total[data.parent[node]] += total[node];
  children[data.parent[node]].push(node);
}

const NARROWEST = 1.5; // pixels; narrower frames show once they are zoomed into
const NARROWEST_LABEL = 28;

let zoomed = 0;
let matchingFunctions = [];
let matchedTime = new Float64Array(nodes); // in the matching calls at and under each node

const functionOf = node => node === 0 ? {name: 'all', place: ''} : data.functions[data.function[node]];
const matches = node => node > 0 && matchingFunctions[data.function[node]];
const percent = time => `${(100 * time / (total[0] || 1)).toFixed(1)}%`;

function duration(ns) {
  const [size, unit] = [[1e9, 's'], [1e6, 'ms'], [1e3, 'µs']].find(([size]) => ns >= size) ?? [];
  return unit ? `${(ns / size).toFixed(2)} ${unit}` : `${ns} ns`;
}

// hue gives a function the same warm colour wherever it appears.
function hue(name) {
  let hash = 0;
  for (const character of name) hash = (hash * 31 + character.codePointAt(0)) % 9973;
  return 8 + hash % 42;
}

function describe(node) {
  const {name, place} = functionOf(node);
  const figures = [`${duration(total[node])} (${percent(total[node])})`];
  if (node > 0) figures.push(`self ${duration(data.self[node])}`, count(data.calls[node], 'call'));
  byID('details').replaceChildren(make('span', 'name', name), make('span', 'figures', figures.join(', ')), make('span', 'muted', place));
}

// frame returns the box of a node. Left and width are shares of the graph's width.
function frame(node, level, left, width) {
  const {name} = functionOf(node);
  const box = button('frame', () => zoom(node), name);
  box.dataset.node = node;
  box.classList.toggle('match', Boolean(matches(node)));
  box.style.left = `${100 * left}%`;
  box.style.width = `${100 * width}%`;
  box.style.setProperty('--level', level);
  box.style.setProperty('--hue', hue(name));
  for (const event of ['mouseenter', 'focus']) box.addEventListener(event, () => describe(node));
  return box;
}

function callersOf(node) {
  const callers = [];
  while (node > 0) callers.unshift(node = data.parent[node]);
  return callers;
}

function draw() {
  const flames = byID('flames');
  const boxes = document.createDocumentFragment();
  const callers = callersOf(zoomed);
  callers.forEach((node, level) => boxes.appendChild(frame(node, level, 0, 1)).classList.add('above'));

  const pixels = flames.clientWidth;
  let rows = 0;
  const place = (node, level, left, width) => {
    const box = boxes.appendChild(frame(node, level, left, width));
    box.classList.toggle('narrow', width * pixels < NARROWEST_LABEL);
    rows = Math.max(rows, level + 1);
    for (const child of children[node].sort((a, b) => total[b] - total[a] || a - b)) {
      const share = total[child] / (total[zoomed] || 1);
      if (share * pixels >= NARROWEST) place(child, level + 1, left, share);
      else if (matchedTime[child] > 0) box.classList.add('holds-match');
      left += share;
    }
  };
  place(zoomed, callers.length, 0, 1);
  flames.style.setProperty('--rows', rows);
  flames.replaceChildren(boxes);
  byID('reset').hidden = zoomed === 0;
  describe(zoomed);
}

function zoom(node) {
  zoomed = node;
  draw();
  document.querySelector(`[data-node="${node}"]`).focus();
}

function search() {
  const text = byID('search').value.trim().toLowerCase();
  matchingFunctions = data.functions.map(({name}) => text !== '' && name.toLowerCase().includes(text));
  matchedTime = new Float64Array(nodes);
  const found = new Set();
  for (let node = nodes - 1; node > 0; node--) {
    if (matches(node)) {
      found.add(data.function[node]);
      matchedTime[node] = total[node]; // which covers the matches under it
    }
    matchedTime[data.parent[node]] += matchedTime[node];
  }
  byID('matches').textContent = text && `Found ${count(found.size, 'function')}, with ${percent(matchedTime[0])} of the time`;
  byID('flames').classList.toggle('searching', text !== '');
  draw();
}

byID('warnings').append(...data.warnings.map(warning => make('p', '', warning)));
byID('warnings').hidden = data.warnings.length === 0;
byID('summary').textContent = `${count(data.calls.reduce((sum, calls) => sum + calls), 'call')}. Click a frame to zoom.`;
byID('search').addEventListener('input', search);
byID('reset').addEventListener('click', () => zoom(0));
document.addEventListener('keydown', event => {
  if (event.key === 'Escape' && event.target !== byID('search')) zoom(0);
});
addEventListener('resize', draw);
search();
