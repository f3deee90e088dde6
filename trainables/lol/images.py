"""Finds the regions that a run's parameters ask for, and checks that every image has some."""

from seedwise.errors import DataError
from seedwise.trainables.builtin import Track
from seedwise.trainables.files import remember, untracked
from seedwise.trainables.lol.corpus import Corpus
from seedwise.trainables.lol.params import LolParams
from seedwise.trainables.vqa2.files import tsv_files
from seedwise.trainables.vqa2.regions import Regions, detected_regions, grid_regions


def load_regions(params: LolParams, corpus: Corpus, track: Track = untracked) -> Regions:
    if params.backbone and params.generated:
        raise DataError("the generated scenes have regions and no images. Remove `backbone`.")
    if params.backbone:
        return grid_regions(corpus.folder, corpus.images, params.backbone, track)
    place = params.features or corpus.folder
    cure = (
        f"Download them with `seedwise data get vqa2-regions {place}`, name your own with "
        "`features`, or take regions from the images with `backbone: resnet50`."
    )
    if not (paths := tsv_files(place)):
        raise DataError(f"{place} has no .tsv files of region features. {cure}")
    regions = remember("regions", paths, lambda: detected_regions(paths, track))
    if missing := set().union(*corpus.images.values()) - regions.images:
        raise DataError(
            f"{place} has no regions for {len(missing):,} images, such as {min(missing)}. {cure}"
        )
    return regions
