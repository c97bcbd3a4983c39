/// All of plica.
#pragma once

#include <plica/builders.h>
#include <plica/cuda.h>
#include <plica/device.h>
#include <plica/dim.h>
#include <plica/dlpack.h>
#include <plica/drawing.h>
#include <plica/dtype.h>
#include <plica/error.h>
#include <plica/files.h>
#include <plica/fuse.h>
#include <plica/layout.h>
#include <plica/manipulation.h>
#include <plica/math.h>
#include <plica/opencl.h>
#include <plica/patterns.h>
#include <plica/reductions.h>
#include <plica/scalar.h>
#include <plica/shape.h>
#include <plica/splice.h>
#include <plica/subscript.h>
#include <plica/tensor.h>
#include <plica/transform.h>
#include <plica/version.h>
#include <plica/view.h>
