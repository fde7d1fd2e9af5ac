// Finds how each piece of text in a drawn panel came out.

// Glyphs' boxes are rounded, and a little taller than their ink.
const slack = { x: 1, y: 2 };

const outside = (inner, outer) => ({
  x: inner.left < outer.left - slack.x || inner.right > outer.right + slack.x,
  y: inner.top < outer.top - slack.y || inner.bottom > outer.bottom + slack.y,
});

function measureText(node, panel) {
  const range = document.createRange();
  range.selectNodeContents(node);
  const box = range.getBoundingClientRect();
  const text = { text: node.data, pixels: parseFloat(getComputedStyle(node.parentElement).fontSize), cut: false, scrolled: false };
  for (let parent = node.parentElement; parent !== panel.parentElement; parent = parent.parentElement) {
    const isCell = parent.matches('[role=gridcell], [role=columnheader]');
    if (!isCell && parent !== panel && getComputedStyle(parent).overflow === 'visible') {
      continue;
    }
    const beyond = outside(box, parent.getBoundingClientRect());
    if (parent.matches('[role=grid]')) {
      return { ...text, cut: text.cut || beyond.x, scrolled: beyond.y };
    }
    text.cut ||= beyond.x || beyond.y;
  }
  return text;
}

function measure(panel) {
  const texts = [];
  const walker = document.createTreeWalker(panel, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (node.data.trim() !== '' && node.parentElement.checkVisibility()) {
      texts.push(measureText(node, panel));
    }
  }
  return texts;
}

module.exports = { measure };
