"""Does hierarchy put more of a question's evidence in the context than flat chunks do, for the same tokens?

Every system gets the same text, embedder, questions and token budgets, and is scored on the string that it
would send to a model. The score is evidence recall: the share of the evidence's word 5-grams found in that
string, averaged over questions. Intervals come from resampling the questions, and differences between
systems are paired. `--help` lists the options; the modules of eval/harness/ describe each part.
"""

import logging
import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[1])  # eval/ and examples/ are not installed.
    try:
        from eval.harness.command import main
    except ModuleNotFoundError as error:
        sys.exit(f"The evaluation needs {error.name}. Install the extra: pip install '.[eval]'")

    logger = logging.getLogger("eval")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("Stopped. The next run resumes from the cache.")
