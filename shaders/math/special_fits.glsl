// The polynomials of special.glsl. Each of degree n is a least-squares fit of the relative error at
// 3n + 10 Chebyshev points, made with mpmath at 70 digits. The lowest three coefficients were
// rounded one at a time, and the rest fitted again after each.
#pragma once

// Three steps of Horner's rule.
#define KC_HORNER(Type) \
    Type kc_horner(Type p, Type t, Type a, Type b, Type c) { \
        precise Type sum = fma(fma(fma(p, t, a), t, b), t, c); \
        return sum; \
    }

KC_HORNER(float)

// (erf(x) - x) / x, where t = x^2 is at most 1.
float kc_erf_near(float t) {
    float p = 7.8421646e-05;
    p = kc_horner(p, t, -0.00080067624, 0.0051879603, -0.026853643);
    return kc_horner(p, t, 0.112835824, -0.37612626, 0.12837917);
}

// log2(erfc(1 + t)), for t from 0 to 3. The weight is erfc, for an even error in erf.
float kc_erf_far(float t) {
    float p = 0.0002622764;
    p = kc_horner(p, t, -0.0026110774, 0.014232786, -0.05984703);
    return kc_horner(p, t, -1.2163708, -3.8072233, -2.6684167);
}

// (1 + 2x) * e^(x^2) * erfc(x) - 1, where t = (x - 3) / (x + 3), for x from 0.5 to 11.
float kc_erfc_far(float t) {
    float p = -0.0005305118;
    p = kc_horner(p, t, 0.0018305634, 0.0023858259, -0.023764454);
    p = kc_horner(p, t, 0.068340525, -0.1192723, 0.12964234);
    return kc_horner(p, t, -0.047562554, -0.13562104, 0.25300807);
}

// erfinv(x) / x, where t = w = -log(1 - x^2) is at most 4.
float kc_erfinv_near(float t) {
    float p = -1.1693334e-08;
    p = kc_horner(p, t, 2.7707756e-07, -2.429602e-06, 5.9707545e-06);
    p = kc_horner(p, t, 3.944297e-05, -0.00011963076, -0.0023411997);
    return kc_horner(p, t, 0.011551824, 0.2320132, 0.88622695);
}

// The same, where t = sqrt(w) - 3, for w from 4 to 16.
float kc_erfinv_far(float t) {
    float p = 1.9746665e-05;
    p = kc_horner(p, t, -2.9518862e-05, -5.4576874e-05, 0.00020746475);
    p = kc_horner(p, t, -0.00026606125, -0.0001471302, 0.0014713834);
    p = kc_horner(p, t, -0.0035602946, 0.0056891493, -0.0076434263);
    return kc_horner(p, t, 0.009444998, 1.0016752, 2.8329768);
}

// gammaln(2 + t) / t, for t from -0.75 to 0.25.
float kc_gammaln_near(float t) {
    float p = 0.0005481956;
    p = kc_horner(p, t, 0.00048092584, 0.0009227476, -0.0011472163);
    p = kc_horner(p, t, 0.0028453087, -0.0073987627, 0.020581976);
    return kc_horner(p, t, -0.06735171, 0.32246703, 0.42278433);
}

#if KC_FLOAT64
KC_HORNER(double)

double kc_erf_near(double t) {
    double p = 6.68480984253562e-11LF;
    p = kc_horner(p, t, -1.183057819918123e-09LF, 1.478654530482318e-08LF, -1.6370637841965e-07LF);
    p = kc_horner(p, t, 1.6463087054427756e-06LF, -1.4925738501860114e-05LF, 0.00012055337777723718LF);
    p = kc_horner(p, t, -0.0008548327189604628LF, 0.005223977629095633LF, -0.02686617064561954LF);
    return kc_horner(p, t, 0.11283791670958743LF, -0.37612638903183876LF, 0.1283791670955126LF);
}

// For x from 0.5 to 28.
double kc_erfc_far(double t) {
    double p = -1.518037553626276e-08LF;
    p = kc_horner(p, t, 2.2666144851538156e-08LF, 1.1130253302333882e-07LF, -1.2112870628647363e-07LF);
    p = kc_horner(p, t, -6.295290314488098e-07LF, 3.443332535679941e-07LF, 3.4815359879240963e-06LF);
    p = kc_horner(p, t, -7.268511072231642e-07LF, -2.0104429189873195e-05LF, 4.948416834831813e-06LF);
    p = kc_horner(p, t, 0.00012510037372241898LF, -0.0001051596555808308LF, -0.0007798324407158279LF);
    p = kc_horner(p, t, 0.0018886903492771586LF, 0.0025293918327736965LF, -0.02377051491851278LF);
    p = kc_horner(p, t, 0.06830802734306893LF, -0.11927366341528661LF, 0.12964515870278326LF);
    return kc_horner(p, t, -0.04756229435345182LF, -0.13562110612458134LF, 0.25300805826972966LF);
}

double kc_erfinv_near(double t) {
    double p = -3.5289749241285e-19LF;
    p = kc_horner(p, t, 1.3104896675903824e-17LF, -2.553523458882969e-16LF, 3.7925513921882996e-15LF);
    p = kc_horner(p, t, -4.6422456151304006e-14LF, 4.310513041867321e-13LF, -2.7199773100424916e-12LF);
    p = kc_horner(p, t, 1.0154217053471123e-11LF, -1.7674601914438372e-11LF, 5.458277199855485e-11LF);
    p = kc_horner(p, t, -6.549767547558882e-10LF, 9.430869164017673e-10LF, 2.258128378587167e-08LF);
    p = kc_horner(p, t, -3.711083086017422e-08LF, -1.0126762632670625e-06LF, 2.0200487812120394e-06LF);
    p = kc_horner(p, t, 4.661141917128907e-05LF, -0.00012804328909032185LF, -0.002335101642417534LF);
    return kc_horner(p, t, 0.011549342038343164LF, 0.23201366653465144LF, 0.886226925452758LF);
}

double kc_erfinv_far(double t) {
    double p = 3.3441239597748404e-10LF;
    p = kc_horner(p, t, 2.746798022575942e-10LF, -2.3838264465628244e-09LF, -1.0224212384022074e-09LF);
    p = kc_horner(p, t, 6.142081545708966e-09LF, -3.187445057354303e-10LF, 3.5131772250787265e-09LF);
    p = kc_horner(p, t, -1.006749947302904e-08LF, -5.7227558292086374e-08LF, 1.7747946616537936e-07LF);
    p = kc_horner(p, t, -8.470543998618498e-08LF, -6.523745723048386e-07LF, 2.003031374583365e-06LF);
    p = kc_horner(p, t, -1.6480439455872877e-06LF, -5.949021635277048e-06LF, 2.1933049743230136e-05LF);
    p = kc_horner(p, t, -2.2872737748241465e-05LF, -4.646009281478866e-05LF, 0.00020551653892934794LF);
    p = kc_horner(p, t, -0.0002831244721348903LF, -0.00014889809875931551LF, 0.0014837373497564692LF);
    p = kc_horner(p, t, -0.0035587940160573743LF, 0.005685182417476292LF, -0.007643805570059909LF);
    return kc_horner(p, t, 0.009445522012003823LF, 1.0016752766933998LF, 2.8329767987282706LF);
}

// Where t = sqrt(w) - 5, for w from 16 to 37.
double kc_erfinv_farthest(double t) {
    double p = -1.7306885680273237e-11LF;
    p = kc_horner(p, t, 4.38976165783767e-11LF, 5.596067995582801e-11LF, -4.420740181542766e-10LF);
    p = kc_horner(p, t, 1.340732409315693e-09LF, -3.4631966783735767e-09LF, 7.797592084538474e-09LF);
    p = kc_horner(p, t, -1.5262841092557988e-08LF, 2.9031665532998384e-08LF, -6.755195873163266e-08LF);
    p = kc_horner(p, t, 2.290488597978184e-07LF, -9.930307011038947e-07LF, 4.526053125018012e-06LF);
    p = kc_horner(p, t, -1.968177048163261e-05LF, 7.599527806787091e-05LF, -0.00021503011984436607LF);
    return kc_horner(p, t, -0.00013871931838152396LF, 1.0103004648645457LF, 4.849906401408584LF);
}

double kc_gammaln_near(double t) {
    double p = 8.94781259298876e-07LF;
    p = kc_horner(p, t, 4.266835414001316e-06LF, 9.279634895588604e-06LF, 1.08907514497109e-05LF);
    p = kc_horner(p, t, 7.5101030537196005e-06LF, 1.5010900286696566e-06LF, 2.2819434397878525e-07LF);
    p = kc_horner(p, t, -2.766380728658151e-06LF, 4.228721083864095e-06LF, -9.387513273868654e-06LF);
    p = kc_horner(p, t, 2.053430943786308e-05LF, -4.492568081300059e-05LF, 9.945576914441278e-05LF);
    p = kc_horner(p, t, -0.0002231549827379135LF, 0.0005096695790971883LF, -0.001192753900874346LF);
    p = kc_horner(p, t, 0.0028905103299039486LF, -0.007385551028898302LF, 0.02058080842779039LF);
    return kc_horner(p, t, -0.06735230105319613LF, 0.3224670334241132LF, 0.42278433509846713LF);
}
#endif
