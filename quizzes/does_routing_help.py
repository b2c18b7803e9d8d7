import numpy as np

from quizzes import Question, Right, Wrong, listed
from worked.studies import interval


def standard_error_of_a_gain() -> Question:
    old, new = np.array([20.0, 40.0, 30.0, 50.0]), np.array([19.0, 39.0, 29.0, 45.0])
    gains, k = old - new, len(old)
    error = gains.std(ddof=1) / np.sqrt(k)
    assert np.isclose(error**2, ((gains - gains.mean()) ** 2).sum() / (k * (k - 1)))
    unpaired = np.sqrt((old.var(ddof=1) + new.var(ddof=1)) / k)
    return Question(
        f"With four seeds, an old design has the losses {listed(old, 'g')}. With the same seeds, "
        f"a new one has {listed(new, 'g')}. What is the standard error of the mean gain, in a "
        "paired comparison?",
        Right(
            f"{error:.2f}",
            f"The gains are {listed(gains, 'g')}. Their standard deviation, with *k* − 1, is "
            f"{gains.std(ddof=1):g}. Divide that by the root of {k}.",
        ),
        Wrong(
            f"{unpaired:.2f}",
            "That uses the spread of each design's own losses, as if the runs were not paired. "
            "Most of that spread is shared, and cancels.",
        ),
        Wrong(
            f"{gains.std(ddof=1):.2f}",
            "That is how much one seed's gain varies. The mean of several varies less.",
        ),
        Wrong(
            f"{interval(gains).high - gains.mean():.2f}",
            "That is the margin of the confidence interval. It is the standard error times the "
            "factor *t*.",
        ),
        section="paired-differences",
    )


def significant_and_not_significant() -> Question:
    first, second, margin = 0.05, 0.03, 0.04
    of_the_difference = np.hypot(margin, margin)  # for independent studies
    assert second < margin < first
    assert first - second < of_the_difference
    return Question(
        f"A design's gain is {first} ± {margin} on one text, and {second} ± {margin} on another. "
        "The two studies are independent, and those are their confidence intervals. What can you "
        "conclude?",
        Right(
            "It helps on the first, and an equal gain fits the second",
            "The first interval is above zero. The difference between the gains is "
            f"{first - second:.2f} ± {of_the_difference:.2f}, which is not significant.",
        ),
        Wrong(
            "It helps on the first, and does nothing on the second",
            "An interval that includes zero means that we cannot tell. The second also includes "
            f"a gain of {first}.",
        ),
        Wrong(
            "It helps more on the first, as only that gain is significant",
            "One result can be significant and another not, while their difference is well "
            "within the noise. The difference needs its own interval.",
        ),
        Wrong(
            "Neither result can be trusted, since the two disagree",
            "They agree well: each mean lies inside the other's interval. They just fall on "
            "different sides of a threshold.",
        ),
        section="the-test",
    )


def one_learning_rate_for_both() -> Question:
    return Question(
        "You tune the learning rate for your new design, and train the baseline at that same "
        "rate. Your design wins significantly, over five paired seeds. What is the main weakness "
        "of this result?",
        Right(
            "The baseline had no sweep, so it is perhaps too weak",
            "Designs can have very different best rates. A fair comparison gives each its own "
            "sweep.",
        ),
        Wrong(
            "There is none, as just one thing was changed",
            "The rate was equal, but the tuning was not. Only one of the designs ran at a rate "
            "that was chosen for it.",
        ),
        Wrong(
            "Five seeds may be too few for a significant result",
            "The factor from Student's t-distribution already allows for few seeds. More seeds "
            "would only measure the unfair gain more precisely.",
        ),
        Wrong(
            "Sharing the seeds has biased the comparison",
            "Shared seeds favour neither design. They only remove some of the noise from the "
            "difference.",
        ),
        section="a-fair-rate-for-each",
    )


def intervention_or_ablation() -> Question:
    return Question(
        "You switch off a new module in a trained model, and its loss rises a lot. What does "
        "that show?",
        Right(
            "This trained model has come to depend on the module",
            "That is all that an intervention shows. The rest of the model was trained with the "
            "module there, and expects its output.",
        ),
        Wrong(
            "The design is better with the module than without it",
            "A model that is trained without it may do the same job in another way. To know, "
            "train one: that is what a study of designs calls an ablation.",
        ),
        Wrong(
            "The module's gain is about as large as that rise",
            "The rise can be far larger than any gain. It also holds the damage of removing an "
            "input that other parts expect.",
        ),
        Wrong(
            "The module is worth the extra time that it costs",
            "That needs a baseline that gets the same training time. No baseline was trained "
            "here at all.",
        ),
        section="interventions",
    )


def extrapolating_a_scaling_law() -> Question:
    floor, gamma, loss, factor = 2.0, 0.5, 5.0, 9
    predicted = floor + (loss - floor) * factor**-gamma
    slope = np.log((predicted - floor) / (loss - floor)) / np.log(factor)
    assert np.isclose(slope, -gamma)
    return Question(
        f"A scaling law has the irreducible loss *E* = {floor:g} and the exponent γ = {gamma}. "
        f"One model has a loss of {loss:g}. What does the law predict for a model with {factor} "
        "times its parameters?",
        Right(
            f"{predicted:.2f}",
            f"Only the {loss - floor:g} above *E* shrinks. It is divided by the square root of "
            f"{factor}.",
        ),
        Wrong(
            f"{loss * factor**-gamma:.2f}",
            "That shrinks the whole loss, and ends below *E*. By the law, no size of model gets "
            "below that.",
        ),
        Wrong(
            f"{floor + loss * factor**-gamma:.2f}",
            f"That shrinks the whole loss, and then adds *E* again. The loss of {loss:g} already "
            "includes it.",
        ),
        Wrong(
            f"{floor + (loss - floor) / factor:.2f}",
            f"That divides by {factor}, as if the exponent were 1. With a smaller exponent, size "
            "helps less.",
        ),
        section="scaling",
    )
