"""Download and build the jars of both Hudi releases, so that no test waits for them."""

from lance_adapter import lance_jars
from spark_hudi import BUNDLES, maven_jar

if __name__ == "__main__":
    for bundle in BUNDLES.values():
        maven_jar(bundle)
    lance_jars()
