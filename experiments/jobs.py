"""What the benchmark runs. A job is a command line and, where it is also timed through Python, the same as a call."""

from dataclasses import dataclass

from neurosym.models.registry import model_names

RULE_FILES = {
    "wordnet.lp": "symmetric(_derivationally_related_form; _verb_group; _similar_to; _also_see). "
    "transitive(_hypernym).",
    "wn18rr.lp": "symmetric(_derivationally_related_form; _verb_group; _similar_to). transitive(_hypernym).",
    "taxonomy.lp": "transitive(r0). symmetric(r1; r2; r3; r4).",
    "transitive.lp": "transitive(r0).",
    "order.lp": "transitive(r0). asymmetric(r0). inverse(r0,r1).",
    "helped.lp": "implication(r0,r1). transitive(r1). implication(r1,r0).",
    "same.lp": "transitive(r0). symmetric(r0).",
    "mixed.lp": "symmetric(r0). inverse(r1,r2). composition(r3,r4,r5). functional(r6).",
    "shape.lp": "symmetric(r0). inverse(r1,r2).",
}
NEW_FAMILY = "{data}/families --split family --train-fraction 0"


@dataclass(frozen=True)
class Job:
    command: str
    call: str = ""


PUBLIC = {
    "help": "--help",
    "rules-list": "rules list",
    "families": "compare families",
    "new-family": f"compare {NEW_FAMILY}",
    "bound": "compare {data}/families --train-fraction 0.1 --logic-sees train+valid --model rescal",
    "deduce": "deduce {data}/WN18RR --rules wordnet.lp --out new.tsv",
    "deduce-anyburl": "deduce {data}/WN18RR --rules {data}/rules/anyburl-wn18rr.txt --out anyburl.tsv",
    "deduce-1m": "deduce @taxonomy-1000000 --rules taxonomy.lp --out whole.tsv",
    "read-1m": "data info @hubs-1000000",
    "read-10m": "data info @hubs-10000000",
    "hubs": "train @hubs-1079040 --time-budget 80 --out hubs",
    "large": "compare @unsplit-2500000 --time-budget 120 --out large",
    "large-rules": "compare @unsplit-2500000 --rules mixed.lp --time-budget 120 --out large-rules",
    "large-train": "train @unsplit-2500000 --time-budget 5 --out large-train",
    "larger": "compare @unsplit-25000000 --time-budget 120 --out larger",
    "umls": "train {data}/UMLS --out umls",
    "kinships": "train {data}/Kinships --out kinships",
    "codex-s": "train {data}/CoDEx-S --out codex",
    "wn18rr-quick": "train {data}/WN18RR --time-budget 29 --out quick",
    "wn18rr": "compare {data}/WN18RR --rules wordnet.lp",
    "scorecard-wn": "compare {data}/WN18RR --rules wn18rr.lp --out scorecard-wn",
    "scorecard-fb": "compare {data}/FB15k-237 --model distmult --rank 4 --time-budget 5",
    "fb15k-237": "train {data}/FB15k-237 --out fb",
    "almp": "train {data}/WN18RR --model almp --out almp",
    "detect": "rules detect {data}/FB15k-237",
    "fb-three": "compare {data}/FB15k-237 --model complex --model distmult --model atte --time-budget 10 --out three",
    "report": "report three",
    "transfer": "transfer {data}/families",
    "paths-wn": "train {data}/WN18RR --model paths --out paths-wn",
    "paths-fb": "train {data}/FB15k-237 --model paths --out paths-fb",
    "mined-family": f"compare {NEW_FAMILY} --model mined-rules",
    "mined-wn": "train {data}/WN18RR --model mined-rules --out mined-wn",
    "mined-fb": "train {data}/FB15k-237 --model mined-rules --out mined-fb",
    "mine-fb": "rules mine {data}/FB15k-237 --out fb.lp",
    "load-mined-fb": "rules check fb.lp",
    "deduce-mined-fb": "deduce {data}/FB15k-237 --rules fb.lp --out mined.tsv",
    "mined-hubs": "compare @hubs-20000 --model mined-rules --out mined-hubs",
    "anyburl-wn": "train {data}/WN18RR --model mined-rules --rule-file {data}/rules/anyburl-wn18rr.txt --out anyburl",
    "hybrid-wn": "train {data}/WN18RR --model hybrid --out hybrid-wn",
    "hybrid-fb": "train {data}/FB15k-237 --model hybrid --out hybrid-fb",
    "hybrid-hetionet": "train {data}/hetionet/edges-5k.sif.gz --model hybrid --out hetionet",
    "complete-hetionet": "complete hetionet --relation CtD --top 200 --types {data}/hetionet/nodes.tsv.gz "
    "--names {data}/hetionet/nodes.tsv.gz --out treats.xlsx",
    "complete-fb": "complete fb --top 1000 --keep-test --out fb.tsv",
}
PUBLIC |= {
    f"hybrid-{name.lower()}": f"train {{data}}/{name} --model hybrid --out hybrid-{name}"
    for name in ("UMLS", "Kinships", "CoDEx-S")
}
PUBLIC |= {
    f"transfer-{job}": f"transfer {{data}}/grail/{name} {{data}}/grail/{name}_ind --model paths"
    for job, name in (("wn", "WN18RR_v1"), ("fb", "fb237_v1"), ("nell", "nell_v2"))
}
_TINY = "--model distmult --rank 4 --time-budget 1"
PUBLIC |= {
    "proofs-order": f"compare @order-300 --rules transitive.lp {_TINY} --out proofs-order",
    "proofs-chain": f"compare @chain-300 --rules order.lp --split derived {_TINY} --out proofs-chain",
    "proofs-star": f"compare @star-400 --rules transitive.lp --split derived {_TINY} --out proofs-star",
    "deduce-order": "deduce @order-1000 --rules order.lp --out order.tsv",
    "deduce-chain": "deduce @chain-1000 --rules order.lp --out chain.tsv",
    "split-chain": "data split @chain-1000 --rules transitive.lp --split derived --train-depth 3 --out split-chain",
    "check-order": "rules check order.lp @order-300",
    "check-helper": "rules check helped.lp @order-300",
    "train-chain": f"train @chain-300 {_TINY} --out chain",
    "complete-chain": "complete chain --rules order.lp --top 1000 --out chain-new.tsv",
    "explain-ends": "explain @chain-200 e0 r0 e200 --rules transitive.lp",
    "explain-near": "explain @chain-10000 e5000 r0 e5002 --rules transitive.lp",
    "explain-denial": "explain @chain-10000 e5200 r0 e5000 --rules order.lp",
    "explain-star": "explain @star-10000 e1 r0 e3 --rules same.lp",
}
for seed in range(5):
    PUBLIC[f"paths-family-{seed}"] = f"compare {NEW_FAMILY} --model paths --model rescal --seed {seed}"
    PUBLIC[f"paths-shape-{seed}"] = (
        f"compare @families-{seed} --rules family --split family --train-fraction 0 --model paths --seed {seed}"
    )
    PUBLIC[f"paths-evidence-{seed}"] = (
        f"compare {{data}}/families --split evidence --train-fraction 0.1 --model paths --seed {seed}"
    )

# G is the graph, and OUT a name of its own. Training is cut short, so that what surrounds it shows.
_BRIEF = "training=Training(rank=16, time_budget=1)"
COMMANDS = {
    "info": Job("data info G", "data_info('G')"),
    "check": Job("rules check shape.lp G", "check_rules('shape.lp', 'G')"),
    "deduce": Job("deduce G --rules shape.lp --out OUT.tsv", "deduce('G', 'shape.lp', out='OUT.tsv')"),
    "explain": Job("explain G e1 r0 e2 --rules shape.lp", "explain('G', ('e1', 'r0', 'e2'), 'shape.lp')"),
    "detect": Job("rules detect G", "detect_patterns('G')"),
    "mine": Job("rules mine G --out OUT.lp", "mine_rules('G', out='OUT.lp')"),
    "compare": Job(
        "compare G --rules shape.lp --rank 16 --time-budget 1 --out OUT",
        f"compare('G', 'shape.lp', {_BRIEF}, out='OUT')",
    ),
    "train": Job("train G --rank 16 --time-budget 1 --out OUT-model", f"train('G', {_BRIEF}, out='OUT-model')"),
    "predict": Job("predict OUT-model --subject e1 --relation r0", "predict('OUT-model', 'r0', subject='e1')"),
    "complete": Job("complete OUT-model --out OUT-new.tsv", "complete('OUT-model', out='OUT-new.tsv')"),
    "report": Job("report OUT", "make_report('OUT')"),
    "transfer": Job(
        "transfer G G --model complex --rules shape.lp --rank 16 --time-budget 1",
        f"transfer('G', 'G', 'complex', 'shape.lp', {_BRIEF})",
    ),
    "sweep": Job("sweep OUT.toml --out OUT-sweep", "run_sweep('OUT.toml', 'OUT-sweep')"),
}
SWEEP = 'data = "G"\nrules = "shape.lp"\nmodels = "complex"\nranks = [8, 16]\ntime_budget = 1\n'
SHAPES, SIZES = ("hubs", "relations", "components"), (20_000, 200_000)

MODELS = {f"umls-{name}": f"train {{data}}/UMLS --model {name} --out umls-{name}" for name in model_names()}
for size in SIZES:
    MODELS |= {
        f"{size}-{name}": f"train @components-{size} --model {name} --time-budget 2 --out {size}-{name}"
        for name in model_names()
    }
