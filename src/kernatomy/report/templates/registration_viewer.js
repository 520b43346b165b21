// NiiVue shows the slices. This gives it the volumes, follows the controls, and draws the outlines over it.
const viewer = document.getElementById("viewer"), form = viewer.querySelector("form"), controls = form.elements;
const data = JSON.parse(document.getElementById("viewer-data").textContent);
const AXES = [0, 1, 2], BYTES = 2, RGB = 128;  // the last two are NIfTI's data types
const blob = text => new Blob([Uint8Array.from(atob(text), letter => letter.charCodeAt(0))]);
const gunzip = text => new Response(blob(text).stream().pipeThrough(new DecompressionStream("gzip")));
const product = shape => shape.reduce((a, b) => a * b);

async function greys(pictures) {
  const out = new Uint8Array(product(data.shape));
  let next = 0;
  for (const picture of pictures) {
    const bitmap = await createImageBitmap(blob(picture)), {width, height} = bitmap;
    const context = new OffscreenCanvas(width, height).getContext("2d", {willReadFrequently: true});
    context.drawImage(bitmap, 0, 0);
    const rgba = context.getImageData(0, 0, width, height).data;
    for (let at = 0; at < rgba.length; at += 4) out[next++] = rgba[at];
  }
  return out;
}

// NiiVue's world is RAS. The volumes are centred in it along its axes, so its planes are the scan's own.
function volume(shape, voxels, colormap) {
  const steps = AXES.map(a => data.spacing[a] * data.shape[a] / shape[a]), signs = [-1, -1, 1];
  const rows = AXES.map(a => [...AXES.map(b => +(a === b)), (1 - shape[a]) / 2].map(x => x * steps[a] * signs[a]));
  const file = niivue.NVImage.createNiftiArray(shape, steps, [...rows.flat(), 0, 0, 0, 1], BYTES, voxels);
  return niivue.NVImage.new(file.buffer, "volume.nii", colormap);
}

function compose(scans, rgb) {
  const mode = controls.scans.value, [black, white] = [+controls.black.value, +controls.white.value];
  const shades = Uint8ClampedArray.from({length: 256}, (_, grey) => 255 * (grey - black) / Math.max(white - black, 1));
  const [first, second] = {after: ["fixed", "warped"], before: ["fixed", "moving"], checkerboard: ["fixed", "warped"]}[mode]
    ?? [mode, mode];
  const side = Math.max(...AXES.map(a => data.shape[a] * data.spacing[a])) / 10, [nx, ny, nz] = data.shape;
  const [odd, odder, oddest] = AXES.map(a => Uint8Array.from({length: data.shape[a]}, (_, i) => i * data.spacing[a] / side & 1));
  const one = scans[first], other = scans[second], chequered = mode === "checkerboard";
  for (let z = 0, at = 0; z < nz; z++) for (let y = 0; y < ny; y++) for (let x = 0; x < nx; x++, at++) {
    let magenta = shades[one[at]], green = shades[other[at]];
    if (chequered) magenta = green = odd[x] ^ odder[y] ^ oddest[z] ? green : magenta;
    rgb[3 * at] = rgb[3 * at + 2] = magenta;
    rgb[3 * at + 1] = green;
  }
}

// The index, in a map or an outline's volume, of a voxel of the scans.
const within = (part, voxel) => AXES.map(a => Math.round((voxel[a] - part.corner[a]) / part.step[a]));

// Marching squares over one slice, as an SVG path in the voxels of the scans.
function trace(line, voxel, across, down, through) {
  const {shape, voxels, corner, step} = line, strides = [1, shape[0], shape[0] * shape[1]];
  const plane = within(line, voxel)[through], corners = [[0, 0], [1, 0], [1, 1], [0, 1]];
  if (plane < 0 || plane >= shape[through]) return "";
  let path = "";
  for (let j = 0; j < shape[down] - 1; j++) for (let i = 0; i < shape[across] - 1; i++) {
    const at = plane * strides[through] + i * strides[across] + j * strides[down], below = at + strides[down];
    const values = [voxels[at], voxels[at + strides[across]], voxels[below + strides[across]], voxels[below]];
    if (Math.min(...values) === 0) continue;
    for (let side = 0, ends = 0; side < 4; side++) {
      const next = (side + 1) % 4, t = (data.level - values[side]) / (values[next] - values[side]);
      if (!(t > 0 && t < 1)) continue;
      const [u, v] = [0, 1].map(c => corners[side][c] + t * (corners[next][c] - corners[side][c]));
      path += `${"ML"[ends++ % 2]}${corner[across] + (i + u) * step[across]} ${corner[down] + (j + v) * step[down]}`;
    }
  }
  return path;
}

async function start() {
  if (!document.createElement("canvas").getContext("webgl2")) throw new Error("This browser has no WebGL 2.");
  const script = document.createElement("script"), scans = {}, [canvas, over] = viewer.querySelectorAll("canvas");
  script.textContent = await gunzip(data.niivue).text();
  document.head.append(script);
  for (const [name, pictures] of Object.entries(data.scans)) scans[name] = await greys(pictures);
  for (const part of [...Object.values(data.maps), ...data.lines]) {
    part.voxels = new Uint8Array(await gunzip(part.gzip).arrayBuffer());
  }
  const nv = new niivue.Niivue({
    isRadiologicalConvention: true, sagittalNoseLeft: true, multiplanarShowRender: niivue.SHOW_RENDER.NEVER,
    dragMode: niivue.DRAG_MODE.measurement, showMeasureUnits: false, dragAndDropEnabled: false, viewModeHotKey: "",
    crosshairWidth: 0, multiplanarPadPixels: 4, fontColor: [1, 1, 1, 1], textHeight: 0.04, loadingText: "", logLevel: "error",
  });
  if (!("oriented" in viewer.dataset)) nv.drawSliceOrientationText = () => {};
  await nv.attachToCanvas(canvas, false);
  const base = await volume(data.shape, scans.fixed, "gray");
  Object.assign(base.hdr, {datatypeCode: RGB, numBitsPerVoxel: 24});
  base.img = new Uint8Array(3 * product(data.shape));
  for (const [name, map] of Object.entries(data.maps)) {
    const [R, G, B, A] = map.palette;
    nv.addColormap(name, {R, G, B, A, I: [...R.keys()]});
    map.volume = Object.assign(await volume(map.shape, map.voxels, name), {cal_min: 0, cal_max: 255});
  }

  const flipped = triple => [1 - triple[0], 1 - triple[1], triple[2]];
  const voxelAt = fraction => flipped(fraction).map((x, a) => x * data.shape[a] - 0.5);
  const here = () => voxelAt(nv.scene.crosshairPos).map((x, a) => Math.min(Math.max(Math.round(x), 0), data.shape[a] - 1));

  function annotate() {
    const voxel = here(), context = Object.assign(over, {width: canvas.width, height: canvas.height}).getContext("2d");
    const pixel = devicePixelRatio;
    nv.screenSlices.forEach(({axCorSag, leftTopWidthHeight: [x, y, width, height]}, tile) => {
      const [across, down, through] = [[0, 1, 2], [0, 2, 1], [1, 2, 0]][axCorSag];
      // Two points of the tile give its map from voxels to the screen.
      const [x0, y0, x1, y1] = [x + width / 4, y + height / 4, x + 3 * width / 4, y + 3 * height / 4];
      const [from, to] = [[x0, y0], [x1, y1]].map(point => voxelAt(nv.screenXY2TextureFrac(...point, tile, false)));
      const sx = (x1 - x0) / (to[across] - from[across]), sy = (y1 - y0) / (to[down] - from[down]);
      const matrix = new DOMMatrix([sx, 0, 0, sy, x0 - sx * from[across], y0 - sy * from[down]]);
      const stroke = (text, strokeStyle, lineWidth) => {
        const path = new Path2D();
        path.addPath(new Path2D(text), matrix);
        Object.assign(context, {strokeStyle, lineWidth, lineCap: "round"}).stroke(path);
      };
      context.save();
      context.beginPath();
      context.rect(x, y, width, height);
      context.clip();
      for (const line of data.lines.filter(line => controls[`outline-${line.outline}`].checked)) {
        stroke(trace(line, voxel, across, down, through), line.colour, (line.kind === "fixed" ? 1 : 2.5) * pixel);
      }
      const arms = [[1, 0], [-1, 0], [0, 1], [0, -1]].map(([u, v]) => [u * pixel / sx, v * pixel / sy]);
      const cross = arms.map(([u, v]) => `M${voxel[across] + 6 * u} ${voxel[down] + 6 * v}l${12 * u} ${12 * v}`).join("");
      stroke(cross, "#000", 3.5 * pixel);
      stroke(cross, "#fff", 1.5 * pixel);
      context.restore();
    });
    AXES.filter(a => controls[`slice-${a}`]).forEach(a => {
      controls[`slice-${a}`].value = voxel[a];
      controls[`number-${a}`].value = `${voxel[a] + 1} of ${data.shape[a]}`;
    });
    controls.point.value = data.affine.map(row => AXES.reduce((sum, a) => sum + row[a] * voxel[a], row[3]).toFixed(1)).join(", ");
    for (const [name, map] of Object.entries(data.maps)) {
      const [i, j, k] = within(map, voxel), code = map.voxels[i + map.shape[0] * (j + map.shape[1] * k)];
      controls[name].value = !code ? "–" : map.values[code] ? `about ${+map.values[code].toPrecision(2)}` : "folded";
    }
  }

  let composed, layered;
  function show(voxel = here()) {
    const map = data.maps[controls.map.value], zoom = +controls.zoom.value;
    const mix = [controls.scans.value, controls.black.value, controls.white.value].join();
    const layers = [mix, controls.map.value, controls.opacity.value].join();
    for (const key of viewer.querySelectorAll("[data-key]")) key.hidden = key.dataset.key !== controls.map.value;
    if (composed !== (composed = mix)) compose(scans, base.img);
    if (!nv.volumes.length) nv.addVolume(base);
    nv.opts.sliceType = +(controls.planes?.value ?? 0);
    nv.scene.crosshairPos = flipped(AXES.map(a => (voxel[a] + 0.5) / data.shape[a]));
    nv.scene.pan2Dxyzmm = [...nv.frac2mm(nv.scene.crosshairPos).slice(0, 3).map(x => x * (1 - zoom)), zoom];
    if (layered === (layered = layers)) return nv.drawScene();
    if (map) map.volume.opacity = +controls.opacity.value;
    nv.volumes = map ? [base, map.volume] : [base];
    nv.overlays = nv.volumes.slice(1);
    nv.updateGLVolume();
  }

  function visit({voxel, map, outline}) {
    controls.map.value = map;
    controls.scans.value = map || outline ? "fixed" : "after";
    for (const box of outline ? form.querySelectorAll("[name^=outline]") : []) box.checked = box.name === `outline-${outline}`;
    show(JSON.parse(voxel).map(Math.round));
  }

  const draw = nv.drawScene.bind(nv);
  nv.drawScene = () => { draw(); if (nv.volumes.length) annotate(); };
  // The wheel scrolls the page until the viewer has been clicked.
  viewer.addEventListener("wheel", event => document.activeElement === canvas || event.stopPropagation(), true);
  canvas.addEventListener("pointerdown", () => canvas.focus({preventScroll: true}));
  form.addEventListener("input", ({target}) => {
    if (target.name === "group") target.closest("fieldset").querySelectorAll("input").forEach(box => box.checked = target.checked);
    show(AXES.map(a => +(controls[`slice-${a}`]?.value ?? here()[a])));
  });
  for (const link of document.querySelectorAll("a[data-voxel]")) link.addEventListener("click", () => visit(link.dataset));
  if (controls.planes && canvas.clientWidth < 500) controls.planes.value = 0;
  show(JSON.parse(viewer.dataset.voxel).map(Math.round));
}

start().then(() => viewer.dataset.state = "ready", error => {
  viewer.dataset.state = "unable";
  console.warn(error);
});
