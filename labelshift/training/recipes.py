"""How a network is trained: by the paper's recipe, or by a quick one."""

from dataclasses import dataclass

RECIPES = ("paper", "quick")
BATCH = 128


@dataclass(frozen=True)
class Recipe:
    """What the user chose. Without `epochs`, each model uses its default."""

    name: str
    epochs: int | None
    seed: int

    @property
    def is_paper(self) -> bool:
        """Whether it follows Appendix D of Wu et al."""
        return self.name == "paper"

    @property
    def network_epochs(self) -> int:
        """The passes that a network makes over the training rows."""
        return self.epochs or (150 if self.is_paper else 3)
