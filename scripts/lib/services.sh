# shellcheck shell=bash
# The servers and tools that tests run on loopback. Source setup.sh first.
# shellcheck disable=SC2154

kafka_version=4.3.2
# Of the list of the jars' checksums.
kafka_checksum=69b0c4c138e04889c5021cb435d18e51fc53bbf55266b18cc020c8a0a9681896
kubernetes_version=1.34.3
etcd_version=3.4.16
newer_mosquitto_version=2.0.20

has_package() {
    update_package_lists
    apt-cache show "$1" 2>/dev/null | grep -xF "Package: $1" >/dev/null
}

# Installing a server's package would start it as a system service, so it is only unpacked.
need_programs() {
    local package=$1 program libraries
    shift
    update_package_lists
    mapfile -t libraries < <(LC_ALL=C apt-cache depends "$package" |
        awk '$1 == "Depends:" && $2 ~ /^lib/ && $2 !~ /^libjs-/ { print $2 }')
    ((${#libraries[@]} == 0)) || need_packages "${libraries[@]}"
    unpack_package "$package" "$deps/$package"
    mkdir -p "$deps/bin"
    for program; do
        ln -sf "../$package/$program" "$deps/bin/"
    done
}

need_promtool() {
    [[ -x $deps/bin/promtool ]] && return
    # It has a package of its own from Debian 13.
    if has_package promtool; then
        need_programs promtool usr/bin/promtool
    else
        need_programs prometheus usr/bin/promtool
    fi
}

need_chromium() {
    command -v chromium >/dev/null && return
    if has_package chromium; then
        need_packages chromium
    else
        say "This system has no package of Chromium, so the tests in a browser are skipped"
    fi
}

need_test_services() {
    need_packages openssl
    [[ -x $deps/bin/mosquitto ]] ||
        need_programs mosquitto usr/bin/mosquitto_passwd usr/sbin/mosquitto
    need_promtool
    need_chromium
}

need_kafka() {
    local folder=$deps/kafka-$kafka_version
    command -v java >/dev/null || need_packages default-jre-headless
    if [[ ! -d $folder ]]; then
        command -v mvn >/dev/null || need_packages maven
        say "Getting Apache Kafka $kafka_version with Maven"
        new_scratch
        cat >"$scratch/pom.xml" <<END
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>nnpipe</groupId><artifactId>test-broker</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
      <version>$kafka_version</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
END
        quietly mvn --batch-mode --file "$scratch/pom.xml" -DincludeScope=runtime \
            -DoutputDirectory="$scratch/jars" \
            org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies
        (cd "$scratch/jars" && sha256sum -- *.jar) | LC_ALL=C sort >"$scratch/checksums"
        verify "$scratch/checksums" "$kafka_checksum"
        mv "$scratch/jars" "$folder"
        rm -rf "$scratch"
    fi
    ln -sfn "kafka-$kafka_version" "$deps/kafka"
}

need_kubernetes() {
    local name=kubernetes-$kubernetes_version program
    if [[ ! -e $deps/$name/complete ]]; then
        if ! command -v micromamba >/dev/null; then
            say "There is no micromamba to get Kubernetes with, so its tests are skipped"
            return
        fi
        say "Getting Kubernetes $kubernetes_version and etcd from conda-forge"
        rm -rf "${deps:?}/$name"
        quietly micromamba create --yes --channel conda-forge --prefix "$deps/$name" \
            kubernetes-{server,client}="$kubernetes_version" etcd="$etcd_version"
        touch "$deps/$name/complete"
    fi
    mkdir -p "$deps/bin"
    for program in etcd kube-apiserver kubectl; do
        ln -sf "../$name/bin/$program" "$deps/bin/"
    done
}

# Its library treats brokers differently from Debian 12's.
need_newer_mosquitto() {
    local name=libmosquitto-$newer_mosquitto_version
    if [[ ! -e $deps/$name/libmosquitto.so.1 ]]; then
        if ! command -v micromamba >/dev/null; then
            say "There is no micromamba to get a newer libmosquitto with, so its tests are skipped"
            return
        fi
        say "Getting libmosquitto $newer_mosquitto_version from conda-forge"
        new_scratch
        quietly micromamba create --yes --channel conda-forge --prefix "$scratch/prefix" \
            mosquitto="$newer_mosquitto_version"
        install -D "$scratch/prefix/lib/libmosquitto.so.1" "$deps/$name/libmosquitto.so.1"
        rm -rf "$scratch"
    fi
    ln -sfn "$name" "$deps/libmosquitto"
}

need_slow_services() {
    need_kafka
    if_possible need_kubernetes
    if_possible need_newer_mosquitto
}
