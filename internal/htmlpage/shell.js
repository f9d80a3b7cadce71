'use strict';

const byID = id => document.getElementById(id);
const data = JSON.parse(byID('data').textContent);

// make returns an element. A string among its children becomes text, never markup, and an empty child is left out.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function button(className, onClick, ...children) {
  const element = make('button', className, ...children);
  element.addEventListener('click', onClick);
  return element;
}

const number = n => n.toLocaleString('en-US');
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;

// fill shows the first items in a container, with a button that adds more, so a list may be of any length.
function fill(container, items, first, render) {
  const showRange = (from, to) => {
    container.append(...items.slice(from, to).map(render));
    if (to >= items.length) return;
    const more = button('more', () => {
      more.remove();
      showRange(to, to + 100);
      const added = container.children[to];
      (added.querySelector('button') ?? added).focus();
    }, `Show more (${number(items.length - to)} left)`);
    container.append(more);
  };
  container.replaceChildren();
  showRange(0, first);
  return container;
}

document.addEventListener('keydown', event => {
  if (event.key === '/' && event.target !== byID('search')) {
    event.preventDefault();
    byID('search').select();
    byID('search').focus();
  }
});
