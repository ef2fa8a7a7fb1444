#pragma once

#include "incerta/array.hpp"
#include "incerta/bayes.hpp"
#include "incerta/context.hpp"
#include "incerta/error.hpp"
#include "incerta/evolution.hpp"
#include "incerta/markov.hpp"
#include "incerta/random.hpp"
#include "incerta/uncertainty.hpp"
#include "incerta/view.hpp"
