"""Self-training: a trained model outlines what nobody has, and a student learns those outlines
from harder views of the same pictures."""

from pathlib import Path

import numpy as np

from dicom_node.analyses.anatomy.segmentation import segment
from dicom_node.imaging.picture import Mask, Picture
from dicom_node.inference.model import Model
from training.data.cases import Case
from training.evaluation.overlap import dice
from training.segmentation.targets import Target

# Least Dice between the teacher's two looks at a picture.
_LEAST_AGREEMENT = 0.9


class Teacher:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._outlined: dict[Path, tuple[Mask, Mask] | None] = {}

    def target(self, case: Case, picture: Picture, drawn: Target | None) -> Target | None:
        """The drawn target with its gaps filled, or as it is where the teacher is unsure."""
        if case.image not in self._outlined:
            self._outlined[case.image] = self._outline(picture)
        outlines = self._outlined[case.image]
        if outlines is None:
            return drawn
        heart, lungs = outlines
        if drawn:
            heart = np.where(drawn.heart_known, drawn.heart, heart)
            lungs = np.where(drawn.lungs_known, drawn.lungs, lungs)
        everywhere = np.ones_like(heart)
        return Target(heart, lungs, everywhere, everywhere)

    def _outline(self, picture: Picture) -> tuple[Mask, Mask] | None:
        anatomy = segment(self._model, picture)
        if anatomy.first_look is None:
            return None
        rows, columns = picture.pixels.shape
        heart, lungs, first_heart, first_lungs = (
            organ.source_mask((rows, columns))
            for look in (anatomy, anatomy.first_look)
            for organ in (look.heart, look.lungs)
        )
        agreement = min(dice(heart, first_heart), dice(lungs, first_lungs))
        return (heart, lungs) if agreement >= _LEAST_AGREEMENT else None
