# shellcheck shell=bash

need_opencv() {
    need_packages libopencv-dnn-dev
}
