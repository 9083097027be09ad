#include "ramp.h"

KERNEL { HONEST; }
