"""What the fit loop needs to know about a model. Reading a recipe's settings doesn't load Keras."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    import keras
    from numpy.typing import NDArray

    from gsmodels.layers.base import Tensor

_TEACHER_WEIGHT, _TEACHER_DECAY = 0.95, 0.7


@dataclass(frozen=True, kw_only=True)
class Recipe(ABC):
    """An architecture and the way to train it. Subclass it to give your own network to `gsmodels.fit`.

    The simplest `build` returns a Keras model from `[batch, genes]` to a risk, `[batch, 1]`; covariates are
    then added as linear terms. For more, return a functional model of `self.inputs(...)` whose outputs are
    `y_pred`, for the loss, and `risk`, `[batch, members]`. It may add `hazard`, its own cumulative hazard at
    `bin_edges`, and a per-patient gate, `[batch, genes]`, called `attention` or `importance`.

    Attributes:
        epochs: the most that are run.
        batches: batches an epoch, or more where that keeps them within `max_batch_size`.
        weight_decay: decoupled, as in AdamW, on kernels only.
        inner_folds: folds that choose the epoch and give out-of-fold scores. With 0, all `epochs` are run.
        patience: epochs without a better out-of-fold likelihood before stopping.
        teacher_epochs: epochs of pretraining on the score of a linear Cox model of the same patients, which
            is how the atlas and `--from` reach a network. The outcomes then take over. The teacher
            is no part of the fitted model.
        teacher_examples: made-up patients for each real one, who differ only in the teacher's score. They
            have no outcome, and teach the weights that fewer patients than genes leave open.
        deaths_only: leave censored patients out of the network's training.
        standardize: give every gene the same variance.
        max_zero_share: drop genes that are 0 in more than this share of the patients.
        max_genes: the network sees this many genes: the most variable, and those with the most weight in the
            teacher or, without one, the strongest association with survival.
        stratum_effects: whether a stratum may have gene effects of its own.
        input_step: if set, the first layer starts at zero and its input is scaled so that one optimiser step
            moves it by about this much, however many genes there are.

    Example:
        >>> class Shallow(Recipe):
        ...     def build(self, genes, covariates=0, strata=1, dtype="float32"):
        ...         hidden = keras.layers.Dense(8, "relu", kernel_regularizer="l2", dtype=dtype)
        ...         return keras.Sequential([keras.Input((genes,)), hidden, keras.layers.Dense(1)])
        >>> gsmodels.FitOptions(Shallow(epochs=20)).name
        'shallow'
    """

    epochs: int = 60
    batches: int = 4
    max_batch_size: int | None = 256
    learning_rate: float = 3e-3
    weight_decay: float = 0.0
    inner_folds: int = 5
    patience: int = 4
    teacher_epochs: int = 0
    teacher_examples: float = 0.125
    deaths_only: bool = False
    standardize: bool = False
    max_zero_share: float = 1.0
    max_genes: int | None = 2000
    stratum_effects: bool = True
    input_step: float | None = 0.1
    members: int = 10
    dropout: float = 0.2

    def __post_init__(self) -> None:
        if self.max_batch_size is not None and self.max_batch_size < 2:
            raise ValueError(f"`max_batch_size` must be at least 2. Received: {self.max_batch_size!r}")

    @abstractmethod
    def build(self, genes: int, covariates: int = 0, strata: int = 1, dtype: str = "float32") -> keras.Model:
        """A new, untrained network under the precision policy `dtype`."""

    @property
    def name(self) -> str:
        """What reports call a model of your own."""
        name = type(self).__name__.lower().removesuffix("recipe")
        # Only a built-in model with its own settings goes by its bare name.
        return (
            f"{name}-custom".lstrip("-")
            if name in ("", "auto", "gaenet", "gil", "mtlr", "nmtlr", "ridge", "coxnet")
            else name
        )

    def teacher_weight(self, epoch: int) -> float:
        """The teacher's share of the loss in an epoch, counted from 1."""
        return (
            _TEACHER_WEIGHT
            * _TEACHER_DECAY ** max(epoch - self.teacher_epochs, 0)
            * (self.teacher_epochs > 0)
        )

    def starting_gates(self, gain: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """Values, by variable path, with which the network's gate multiplies each gene by about `gain`.

        That is how much the teacher relies on the gene. Adam moves all weights at about the same speed, so
        before a layer that starts at zero a gene's gate is its learning rate.
        """
        return {}

    def loss(self) -> keras.losses.Loss:
        from gsmodels.losses import CoxPartialLikelihood

        return CoxPartialLikelihood()

    def targets(self, time: NDArray[Any], event: NDArray[Any], strata: NDArray[Any] | None) -> NDArray[Any]:
        """`y_true` for `loss`, from one network's training patients."""
        from gsmodels.losses import survival_targets

        return survival_targets(time, event, strata=strata)

    def bin_edges(self, time: NDArray[Any], event: NDArray[Any]) -> NDArray[Any] | None:
        """The times of the `hazard` output, where there is one."""
        return None

    @property
    def has_network(self) -> bool:
        return True

    @property
    def selects_genes(self) -> bool:
        """Whether the network has a `SparseGate`, and so picks a panel without being asked."""
        return False

    def on_panel(self) -> Self:
        """The recipe for the second stage, on the selected genes alone."""
        return self

    def inputs(self, genes: int, covariates: int = 0, strata: int = 1) -> dict[str, Tensor]:
        """`genes` and, where there are any, `covariates` and one-hot `strata`, each `[batch, width]`."""
        import keras

        widths = {
            "genes": genes,
            "covariates": covariates,
            "strata": strata if strata > 1 and self.stratum_effects else 0,
        }
        return {name: keras.Input((width,), name=name) for name, width in widths.items() if width}
