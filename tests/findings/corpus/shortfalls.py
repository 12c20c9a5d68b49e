"""The models on which `check` is known to differ from the expert."""

MISLABELLED = {"oil_field_delay"}
"""The expert took its hazards to be proportional, but R's cox.zph gives p = 0.002 too."""
NOISY = {
    *("OECDGrowth", "rdchem"),
    # In words, the expert did name the fault that is found in these.
    *("asaur_pancreatic2", "ebmt3", "heart_transplant", "shipaccidents", "uis", "infert"),
    # True, and beyond doubt in a refit, but not listed or listed as milder.
    *("VerbAgg", "institutional_innovation", "children_hearing", "litters"),
    *("gss_children_schooling", "tasmania_seeded_rain"),
    *("wives_hours_husbands_insurance", "parade_earnings", "crash_deaths_airbag"),
    *("adirondack_hiking_time", "lending_club_credit_inquiries", "fighter_aircraft_cost"),
    "battle_deaths_and_democracy",
    "us_terror_incidents_trend",
    *("plutonium_isotope_shares", "tuna_brand_choice"),
    *("archery_last_day_by_sex", "apparel_wage_growth_and_minimum_wage"),
    "solder_skips_negative_binomial",
    "streptococcus_ethanol_by_oxygen",
    *("primary_delegates_paper_trail", "commons_1992_incumbency"),
    "trump_states_income_education",
    *("county_murders_without_population", "car_prices_displacement_twice"),
}
"""A finding above a note has a code or a severity that the expert did not list."""
MISSED = {
    *("Credit", "DoctorVisits", "MedGPA", "OECDGrowth", "States", "TIPI"),
    *("crabs", "fringe", "rdchem", "schooldata", "vaso"),
    *("Affairs", "Gunnels", "USGasG", "cbpp", "barium", "hurricNamed", "ebmt3"),
    *("ashkenazi", "highway1", "cane", "clouds", "loomis", "medexp", "suicidechina", "mtcars"),
    *("shipaccidents", "asaur_pancreatic2", "wooldridge_openness", "heplots_rootstock"),
    *("stat2data_speciesarea", "unemployment_spells", "orobanche", "duke_forest_prices"),
    *("oxford_boys_height", "rural_death_rates", "barro_lee_growth"),
    *("firm_patents_spillover", "daycare_late_fine", "cake_breakage_split_plot"),
    *("acs_income_gender_gap", "scottish_hill_race_records", "parade_earnings"),
    *("poisons_survival_time", "amitriptyline_overdose", "crimean_disease_deaths"),
    *("rabbit_blood_pressure", "rock_the_vote_turnout", "palm_beach_ballot"),
    *("twins_lung_clearance", "travel_mode_choice_sets_ignored", "vietnam_pharmacy_visits"),
    *(
        "tobacco_budget_share_zeros",
        "stool_effort_ignoring_subject",
    ),
    *("organ_donor_registration_trend", "training_grants_scrap_rate"),
    *("trump_states_income_education", "aids_reports_by_delay", "sake_taste_chemistry"),
    *("us_consumption_function_levels", "black_prisoners_state_counts", "glucose_after_meals"),
    *("divorce_and_sexual_history", "parkinsons_voice_measures", "dutch_pension_reserves"),
    "battle_deaths_and_democracy",
    *("danish_broken_marriage_rank", "maternal_mortality_skilled_attendance"),
    *("hepatitis_a_state_trend", "vinclozolin_receptor_assays", "yule_pauperism_out_relief"),
    "stock_returns_firm_fundamentals",
    *("market_share_distribution_price", "richardson_war_deaths"),
    *("dnase_days_on_antibiotics", "fun_run_finishing_times"),
    *("daily_births_by_weekday_2015", "milk_dry_matter"),
    *("tobin_spending_on_durables", "game_studio_pay_rises"),
    *("real_investment_and_interest", "chicago_taxi_tipping"),
    *("us_petrol_demand_1950_1987", "tetracycline_second_crossover"),
    *("us_daily_births_by_weekday", "bird_strike_height_by_time_of_day"),
    *("ozone_depleting_gases_trend", "baseball_salary_by_position"),
    "plutonium_isotope_shares",
    "national_polls_clinton_share",
    "italian_food_engel_curve",
    "fuel_economy_2021",
    *("exhaust_filter_noise", "drug_batch_yield"),
    "primary_delegates_paper_trail",
    *("cyclists_oxygen_pooled", "broad_street_deaths_on_attacks", "south_pole_co2_line"),
    *("lynx_trappings_trend", "county_murders_without_population"),
    *("car_prices_displacement_twice", "market_value_on_revenue"),
}
"""Something that the expert expected is absent, or less severe."""
