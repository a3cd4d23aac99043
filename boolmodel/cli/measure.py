"""`measure`: the functionals and curves of binary images and volumes."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from boolmodel.cli import options
from boolmodel.cli.terminal import Commands, add_command
from boolmodel.core.arrays import Array, Bools
from boolmodel.core.parallel import progress
from boolmodel.errors import BoolmodelError, check_number, note
from boolmodel.files.binary import read_binary, read_cube_size
from boolmodel.files.output import check_output, write_csv, write_text
from boolmodel.germgrain.summary import Summary, default_reach, measure_curves, measure_numbers
from boolmodel.report.stereology import measure_report, short, thumbnail, unit_of

MAX_CURVE_PIXELS = 512**3  # The curves take about 20 bytes of memory for each pixel.


def add_commands(commands: Commands) -> None:
    summary = "measure the Minkowski functionals and the curves of binary images and volumes"
    parser = add_command(commands, "measure", measure, summary)
    add_binary_options(parser)
    add = parser.add_argument
    add(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="TABLE.csv",
        help="a row for each file; TABLE-curves.csv and TABLE-report.html are written beside it",
    )
    add("--reach", type=int, metavar="PX", help="how far the curves run (default: by the image)")
    add("--no-curves", action="store_true", help="write the table alone, in little time and memory")


def add_binary_options(parser: argparse.ArgumentParser) -> None:
    """Add the inputs of `measure` and `fit`, and the options that make them binary."""
    add = parser.add_argument
    add(
        "images",
        type=Path,
        nargs="+",
        metavar="BINARY",
        help="white grains on black: an image, a TIFF stack or a .npy volume",
    )
    add("--threshold", type=_threshold, metavar="GREY", help="or otsu: the grains are brighter")
    add("--invert", action="store_true", help="the grains are black, or below the threshold")
    add("--mask", type=Path, help="look only where this image or volume is not black")
    add(
        "--pixel-size",
        type=float,
        metavar="MICRONS",
        help="the side of a pixel or voxel (default: what the file says, or else 1 px)",
    )
    options.add_image_options(parser)


def _threshold(word: str) -> float | str:
    try:
        return "otsu" if word.lower() == "otsu" else float(word)
    except ValueError:
        raise argparse.ArgumentTypeError(f"give a grey value or otsu, not {word!r}") from None


@dataclass(frozen=True, eq=False)
class Specimen:
    """One input, made binary."""

    binary: Array
    mask: Bools | None
    threshold: float | None
    pixel_size: float
    unit: str


def read_specimen(path: Path, args: argparse.Namespace) -> Specimen:
    if args.pixel_size is not None:
        check_number("--pixel-size", args.pixel_size, 1e-12, 1e12)
    if isinstance(args.threshold, float):
        check_number("--threshold", args.threshold, -1e300, 1e300)
    binary, mask, threshold = read_binary(
        path,
        args.mask,
        threshold=args.threshold,
        invert=args.invert,
        channel=args.channel,
        page=args.page,
    )
    microns = args.pixel_size or read_cube_size(path, binary.ndim)
    return Specimen(binary, mask, threshold, microns or 1.0, "um" if microns else "px")


def measure(args: argparse.Namespace) -> None:
    table: Path = args.output
    if table.suffix.lower() != ".csv":
        raise BoolmodelError(f"{table}: the table is a CSV file; end its name in .csv")
    curves, report = (table.with_name(table.stem + end) for end in ("-curves.csv", "-report.html"))
    outputs = [table] if args.no_curves else [table, curves, report]
    for output in outputs:
        check_output(output, [*args.images, args.mask])

    summaries, pictures, rows = {}, {}, []
    for path in progress(args.images, "files", len(args.images)):
        specimen = read_specimen(path, args)
        summaries[str(path)] = summary = _summarise(path, specimen, args)
        pictures[str(path)] = thumbnail(specimen.binary, specimen.mask)
        settings = {"pixel_size": summary.pixel_size, "unit": summary.unit}
        shape = " x ".join(map(str, summary.shape))
        rows.append(
            {"file": str(path), "shape": shape, "threshold": specimen.threshold, **settings}
        )
        rows[-1] |= summary.numbers

    columns = list(dict.fromkeys(name for row in rows for name in row))
    write_csv(table, columns, ([row.get(name) for name in columns] for row in rows))
    if not args.no_curves:
        write_csv(curves, ["file", "curve", "length", "unit", "value"], _curve_rows(summaries))
        write_text(report, measure_report(summaries, pictures))
    for name, summary in summaries.items():
        print(f"{name}: {_headline(summary)}")
    print(f"wrote {', '.join(map(str, outputs))}")


def _summarise(path: Path, specimen: Specimen, args: argparse.Namespace) -> Summary:
    binary, mask, size = specimen.binary, specimen.mask, specimen.pixel_size
    if min(binary.shape) < 2:
        raise BoolmodelError(f"{path} is only one pixel wide; measure a larger image")
    if args.reach is not None:
        check_number(f"--reach for {path}", args.reach, 1, sorted(binary.shape)[-2] // 2)
    try:
        summary = Summary(binary.shape, size, specimen.unit, measure_numbers(binary, mask, size))
    except BoolmodelError as error:
        raise BoolmodelError(f"{path}: {error}") from None
    if args.no_curves:
        return summary
    if binary.size > MAX_CURVE_PIXELS:
        note(
            f"{path} has over {MAX_CURVE_PIXELS:,} voxels, so it gets no curves; crop it for those"
        )
        return summary
    reach = args.reach or default_reach(binary.shape, summary.numbers, size)
    curves, covariances = measure_curves(binary, reach, mask, size)
    return replace(summary, curves=curves, covariances=covariances)


def _curve_rows(summaries: dict[str, Summary]) -> Iterator[list[object]]:
    for file, summary in summaries.items():
        for name, curve in summary.curves.items():
            for length, value in zip(curve.length.tolist(), curve.value.tolist(), strict=True):
                yield [file, name, length, summary.unit, value]


def _headline(summary: Summary) -> str:
    numbers, dimensions = summary.numbers, len(summary.shape)
    border = "boundary" if dimensions == 2 else "surface"
    return (
        f"{numbers['coverage']:.1%} covered, {border} {short(numbers[border])} "
        f"{unit_of(border, summary.unit, dimensions)}, Euler number {numbers['euler_number']}"
    )
