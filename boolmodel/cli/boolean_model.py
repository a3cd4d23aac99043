"""`simulate`, `fit` and `measure`: the Boolean model, and the geometry of binary images."""

import argparse
import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

from boolmodel.cli import options
from boolmodel.cli.terminal import Commands, add_command, naming
from boolmodel.core.parallel import progress
from boolmodel.errors import BoolmodelError, check_number, note, raise_all
from boolmodel.files.binary import BinaryImage, read_binary
from boolmodel.files.images import write_image
from boolmodel.files.output import write_csv, write_text
from boolmodel.geometry.lattice import checked_spacing
from boolmodel.germgrain.curves import Summary, coverage, longest_reach, summarise
from boolmodel.germgrain.fit import fit_boolean_model
from boolmodel.germgrain.goodness import SIMULATIONS
from boolmodel.germgrain.model import BooleanModel
from boolmodel.germgrain.simulate import (
    CLASSES,
    capsules,
    sample_textures,
    simulate_clusters,
    simulate_grains,
)
from boolmodel.germgrain.units import Units
from boolmodel.report import stereology

MAX_CURVE_PIXELS = 512**3  # The curves take about 20 bytes of memory for each pixel.


def add_commands(commands: Commands) -> None:
    summary = "draw a Boolean model, or a labelled set of textures to try the other commands on"
    parser = add_command(commands, "simulate", simulate, summary)
    add = parser.add_argument
    options.add_output(
        parser,
        "-o",
        "--output",
        endings=lambda args: [".png", ".npy"] if args.textures is None else None,
        required=True,
        metavar="OUT",
        help=".png or .npy; for --textures, a folder",
    )
    add("--size", type=int, metavar="PX", help="side of the image (default 512; 64 for --textures)")
    add("--radius", type=float, nargs="+", metavar="PX", help="or LOW HIGH (default 6; segments 1)")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--intensity", type=float, help="grains per square pixel")
    add("--coverage", type=float, help="share covered, unless grains cluster (default 0.4)")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--length", type=float, nargs="+", metavar="PX", help="or LOW HIGH: draw segments")
    add(
        "--clusters",
        type=float,
        nargs=2,
        metavar=("MEMBERS", "SPREAD"),
        help="gather the discs in clusters of about MEMBERS, within SPREAD pixels of a centre",
    )
    add("--textures", type=int, metavar="N", help="write N grey images for each of four classes")
    options.add_shared(parser, "--seed")

    summary = "estimate the number and size of overlapping grains, and test the Boolean model"
    parser = add_command(commands, "fit", fit, summary)
    _add_binary_options(parser)
    add = parser.add_argument
    add(
        "--scale",
        type=int,
        metavar="PX",
        help="take finer detail for noise; 0 keeps specks too (default: found from the image)",
    )
    add(
        "--simulations",
        type=int,
        default=SIMULATIONS,
        metavar="N",
        help="for the intervals and the test: 19 or more, or 0 for the fit alone (default 99)",
    )
    options.add_output(parser, "--plot", metavar="OUT.svg", help="draw the test", endings=[".svg"])
    options.add_shared(parser, "--json", "--seed")

    summary = "measure the Minkowski functionals and the curves of binary images and volumes"
    parser = add_command(commands, "measure", measure, summary)
    _add_binary_options(parser)
    options.add_output(
        parser,
        "-o",
        "--output",
        endings=[".csv"],
        required=True,
        metavar="TABLE.csv",
        help="a row for each file; TABLE-curves.csv and TABLE-report.html are written beside it",
    )
    add = parser.add_argument
    add("--reach", type=int, metavar="PX", help="how far the curves run (default: by the image)")
    add("--no-curves", action="store_true", help="write the table alone, in little time and memory")


def _add_binary_options(parser: argparse.ArgumentParser) -> None:
    """Add the inputs of `measure` and `fit`, and the options that make them binary."""
    add = parser.add_argument
    add(
        "images",
        type=Path,
        nargs="+",
        metavar="BINARY",
        help="white grains on black: an image, a TIFF stack, a folder of slices or a .npy volume",
    )
    add("--phase", type=int, metavar="VALUE", help="the grains have this value in a label image")
    add("--threshold", type=_threshold, metavar="GREY", help="or otsu: the grains are brighter")
    add(
        "--smooth",
        type=float,
        metavar="PX",
        help="sigma of a Gaussian before the threshold; 0 for none (default: as the noise needs)",
    )
    add("--invert", action="store_true", help="the grains are black, or below the threshold")
    add("--mask", type=Path, help="look only where this image or volume is not black")
    add(
        "--pixel-size",
        type=_lengths,
        metavar="MICRONS",
        help="the side of a pixel, or Y,X or Z,Y,X (default: what the file says, or else 1 px)",
    )
    options.add_reading_options(parser)


def _threshold(word: str) -> float | str:
    try:
        return "otsu" if word.lower() == "otsu" else float(word)
    except ValueError:
        raise argparse.ArgumentTypeError(f"give a grey value or otsu, not {word!r}") from None


def _lengths(word: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, word.split(",")))
    except ValueError:
        example = "0.5, or one for each axis such as 2,0.5,0.5"
        raise argparse.ArgumentTypeError(f"give a length such as {example}; not {word!r}") from None


def _read_input(path: Path, args: argparse.Namespace) -> tuple[BinaryImage, Units]:
    """The binary image or volume, and its units."""
    if args.phase is not None:
        options.refuse(args, ["threshold", "smooth"], "is for grey images, and --phase for labels")
    if isinstance(args.threshold, float):
        check_number("--threshold", args.threshold, -1e300, 1e300)
    if args.smooth is not None:
        check_number("--smooth", args.smooth, 0, 100)
        if args.threshold is None:
            raise BoolmodelError("--smooth is for grey images; give --threshold too")
    if args.pixel_size:
        checked_spacing(args.pixel_size, len(args.pixel_size), "--pixel-size")
    image = read_binary(
        path,
        args.mask,
        phase=args.phase,
        threshold=args.threshold,
        smoothing=args.smooth,
        invert=args.invert,
        channel=args.channel,
        page=args.page,
        spacing=args.pixel_size,
    )
    if image.smoothing and args.smooth is None:
        note(
            f"{path} is noisy, so it was smoothed with a sigma of {image.smoothing:g} px before "
            "the threshold; detail of that size is lost. --smooth sets another, and 0 none"
        )
    dimensions = image.binary.ndim
    spacing = checked_spacing(image.spacing or 1, dimensions, f"the pixel size of {path}")
    return image, Units(dimensions, spacing, image.unit)


def simulate(args: argparse.Namespace) -> None:
    if args.textures is not None:
        _write_textures(args)
        return
    radius = args.radius or (1 if args.length else 6)
    grains, intensity = capsules(radius, args.length or 0), args.intensity
    if not grains.mean_area:
        raise BoolmodelError("grains of radius 0 cover nothing; give a larger --radius")
    if intensity is None:
        share = 0.4 if args.coverage is None else args.coverage
        check_number("--coverage", share, 0, 0.999)
        intensity = math.log(1 / (1 - share)) / grains.mean_area
    side = 512 if args.size is None else args.size
    if args.clusters:
        members, spread = args.clusters
        check_number("MEMBERS", members, 1, 1000)
        image = simulate_clusters(
            (side, side), intensity / members, radius, args.seed, members=members, spread=spread
        )
    else:
        image = simulate_grains((side, side), intensity, grains, args.seed)
    write_image(args.output, image)
    print(f"wrote {args.output}: {side} x {side} pixels, {image.mean():.1%} covered")
    model = BooleanModel(intensity, grains.mean_area, grains.mean_perimeter)
    print(stereology.parameters_text(model, Units(2)))


def _write_textures(args: argparse.Namespace) -> None:
    folder: Path = args.output
    why = "does not go with --textures, which has its own grains"
    options.refuse(args, ["radius", "intensity", "coverage"], why)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BoolmodelError(f"{folder} is in use; name a new or empty folder for the textures")
    size = 64 if args.size is None else args.size
    images, labels = sample_textures(args.textures, size, args.seed)
    for number in progress(range(len(images)), "writing", len(images)):
        write_image(folder / labels[number] / f"{number:04}.png", images[number])
    print(f"wrote {len(images)} images to {folder}, in the folders {', '.join(CLASSES)}")


def fit(args: argparse.Namespace) -> None:
    if args.simulations:
        check_number("--simulations", args.simulations, 19, 9999)
    if args.plot and not args.simulations:
        raise BoolmodelError("--plot draws the test, which needs --simulations 19 or more")
    if args.plot and len(args.images) > 1:
        raise BoolmodelError("--plot draws the test of one image; give only one")

    # One image that cannot be fitted should not cost the results of the others.
    records, problems = [], []
    for path in args.images:
        try:
            records.append(_fit_file(path, args))
        except BoolmodelError as error:
            problems.append(str(error))
    if args.json and records:
        print(json.dumps(records if len(args.images) > 1 else records[0], indent=2))
    raise_all(problems)


def _fit_file(path: Path, args: argparse.Namespace) -> dict[str, Any]:
    """Fit one file and return the results. Unless JSON is asked for, print them too."""
    image, units = _read_input(path, args)
    binary, mask = image.binary, image.mask
    with naming(path):
        model = fit_boolean_model(binary, mask, scale=args.scale, spacing=units.sides)
        test = model.assess(args.simulations, args.seed) if args.simulations else None
    if test and args.plot:
        write_text(args.plot, stereology.fit_chart(test, path.name))

    numbers, covered = units.convert(asdict(model)), coverage(binary, mask)
    record: dict[str, Any] = {"file": str(path), **numbers, "coverage": covered, "unit": units.name}
    record |= {"threshold": image.threshold, "scale": model.scale, "specks": model.specks}
    if test:
        low, high = (units.convert(asdict(end)) for end in (test.low, test.high))
        intervals = {name: [low[name], high[name]] for name in numbers}
        record |= {"intervals": intervals, "p_value": test.p_value, "rejected": test.rejected}
    record |= {"smoothing": image.smoothing, "spacing": units.spacing}
    if args.phase is not None:
        record["phase"] = args.phase
    if not args.json:
        cut = "" if image.threshold is None else f" at the threshold {image.threshold:g}"
        print(f"{path}: {covered:.1%} covered{cut}{stereology.uneven_spacing(units)}")
        print(stereology.fit_text(model, units, test, args.simulations))
    return record


def measure(args: argparse.Namespace) -> None:
    table: Path = args.output
    curves, report = (table.with_name(table.stem + end) for end in ("-curves.csv", "-report.html"))
    outputs = [table] if args.no_curves else [table, curves, report]
    options.check_outputs(args, derived=outputs[1:])

    summaries, pictures, rows = {}, {}, []
    for path in progress(args.images, "files", len(args.images)):
        image, units = _read_input(path, args)
        binary, mask = image.binary, image.mask
        if min(binary.shape) < 2:
            raise BoolmodelError(f"{path} is only one pixel wide; measure a larger image")
        if args.reach is not None:
            check_number(f"--reach for {path}", args.reach, 1, longest_reach(binary.shape, units))
        too_large = binary.size > MAX_CURVE_PIXELS
        if too_large and not args.no_curves:
            note(f"{path} has over {MAX_CURVE_PIXELS:,} voxels; crop it to get its curves")
        with_curves = not (args.no_curves or too_large)
        with naming(path):
            summary = summarise(binary, mask, units, with_curves=with_curves, reach=args.reach)
        summaries[str(path)] = summary
        pictures[str(path)] = stereology.thumbnail(binary, mask, units)
        phase = {} if args.phase is None else {"phase": args.phase}
        rows.append(_row(path, image, summary) | phase)

    # Images and volumes have different functionals, which all come before the last two columns.
    columns = list(dict.fromkeys(name for row in rows for name in row))
    columns.sort(key=lambda name: name in ("smoothing", "spacing"))
    write_csv(table, columns, ([row.get(name) for name in columns] for row in rows))
    if not args.no_curves:
        points = (
            [file, name, length, summary.units.name, value]
            for file, summary in summaries.items()
            for name, curve in summary.curves.items()
            for length, value in zip(curve.length.tolist(), curve.value.tolist(), strict=True)
        )
        write_csv(curves, ["file", "curve", "length", "unit", "value"], points)
        write_text(report, stereology.measure_report(summaries, pictures))
    for file, summary in summaries.items():
        print(f"{file}: {stereology.headline(summary)}")
    print(f"wrote {', '.join(map(str, outputs))}")


def _row(path: Path, image: BinaryImage, summary: Summary) -> dict[str, Any]:
    """The table's row for one file."""
    units = summary.units
    return {
        "file": str(path),
        "shape": " x ".join(map(str, summary.shape)),
        "threshold": image.threshold,
        "pixel_size": units.pixel_size,
        "unit": units.name,
        **summary.numbers,
        "smoothing": image.smoothing,
        "spacing": " x ".join(f"{side * units.pixel_size:.8g}" for side in units.sides),
    }
